// Preloaded into a process, so that its clock starts at CLOCK. Stored sessions would otherwise have long fallen silent.
const realNow = Date.now;
const shift = Date.parse(process.env.CLOCK) - realNow();
Date.now = () => realNow() + shift;
