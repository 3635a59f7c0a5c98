import { start } from "hookdeck-mcp/app.js";
import { metricsDrawing } from "hookdeck-mcp/metrics.js";

const TONES = {
  successful_count: "good",
  successful_rate: "good",
  success: "good",
  failed_count: "bad",
  failed_rate: "bad",
  error_rate: "bad",
  failed: "bad",
};

function drawing(subject) {
  function measureOf(name) {
    if (name === "error_rate") return { unit: "share of attempts, from 0 to 1" };
    if (name.endsWith("rate")) return { unit: `${subject} per second`, isCount: true };
    if (name.endsWith("count")) return { unit: subject, isCount: true };
    return { unit: name === "avg_attempt_number" ? "attempt number" : "as the API gives it" };
  }
  return metricsDrawing(subject, measureOf, TONES);
}

start({ actions: { events: drawing("events"), attempts: drawing("attempts") } });
