-- For wrk with one thread. If its argument names a file, each reply must equal
-- that file. The last line of output is: requests, errors, seconds, and three
-- percentiles of latency in microseconds.
local worker

function setup(thread)
  worker = thread
end

function init(args)
  wrong = 0
  if not args[1] then return end
  local expected = assert(io.open(args[1], "rb")):read("*a")
  response = function(status, headers, body)
    if status ~= 200 or body ~= expected then wrong = wrong + 1 end
  end
end

function done(summary, latency)
  local errors = worker:get("wrong")
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(summary.requests, errors, summary.duration / 1e6,
        latency:percentile(50), latency:percentile(95), latency:percentile(99))
end
