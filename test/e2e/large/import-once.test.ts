import { describeDelivery } from "../../importing/each-recording.ts";

describeDelivery(() => true, 40);
