-- Ends wrk's output with one line of JSON. With no other hook, wrk runs no Lua for each request.
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"seconds": %f, "replies": %d, "refusals": %d, "failures": %d, "p99_us": %d}',
    summary.duration / 1e6, summary.requests, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout, latency:percentile(99)))
end
