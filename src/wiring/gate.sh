# The hook before a tool call. It prints the gateway's verdict, or a refusal of its own.
#
# hook-command.ts puts these above: on_fault (empty with no policy), gate_seconds and refusal.

LF='
'

# Prints the headers, the body and then the status. It runs in a subshell, which curl replaces to save a process.
ask() {
  last=exec
  request --max-time "$gate_seconds" --dump-header - --write-out '%{http_code}'
}

# Prints the body of `reply`, or fails if that is no verdict.
relay() {
  case $reply in
    *[Xx]-[Tt]urnscope-[Vv]erdict:\ allow*"${LF}200") ;;
    *[Xx]-[Tt]urnscope-[Vv]erdict:\ *"$LF{"*"}200")
      reply=${reply#*"$LF{"}
      printf '{%s' "${reply%200}"
      ;;
    *) return 1 ;;
  esac
}

# Tells the gateway what became of the call, if it is back within a minute. The payload never touches the disk.
report() {
  for pause in 1 2 4 8 15 30 0; do
    resend --header "x-turnscope-unjudged: $on_fault $1" && return
    [ -e "$folder/curl.conf" ] && sleep "$pause" || return
  done
}

fault() {
  if [ "$on_fault" = block ]; then refusal "$1"; fi
  (exec </dev/null >/dev/null; report "$1" &)
}

gate() {
  payload=$(cat) || { fault handler; return; }
  reply=$(printf %s "$payload" | ask)
  status=$?
  if [ $status = $REFUSED ] && start_gateway </dev/null >/dev/null; then
    reply=$(printf %s "$payload" | ask)
    status=$?
  fi
  case $status in
    0) relay || fault response ;;
    "$TIMED_OUT") fault timeout ;;
    # curl is missing, or so is its configuration.
    2 | 26 | 126 | 127) fault handler ;;
    *) fault transport ;;
  esac
}
