-- For wrk: nine requests in ten ask for a SKU that does not exist. Even numbers exist, odd ones
-- do not. Arguments: the number of SKUs, and an address with %s for the SKU. Prints its counts
-- as JSON.

local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  skus, address = tonumber(args[1]), args[2]
  found, missing, refused, failed = 0, 0, 0, 0
end

function request()
  local number = 2 * math.random(0, skus - 1) + (math.random(10) > 1 and 1 or 0)
  return wrk.format("GET", address:format(string.format("SKU-%010d", number)))
end

function response(status, _, body)
  local number = tonumber(body:match('"SKU%-(%d+)"'))
  if number and status == 200 then
    found = found + 1
  elseif not number or status ~= 404 then
    failed = failed + 1
  elseif number % 2 == 1 then
    missing = missing + 1
  else
    refused = refused + 1
  end
end

function done(summary)
  local fields = { string.format('"seconds": %f', summary.duration / 1e6) }
  for _, name in ipairs({ "found", "missing", "refused", "failed" }) do
    local total = 0
    for _, thread in ipairs(threads) do
      total = total + thread:get(name)
    end
    table.insert(fields, string.format('"%s": %d', name, total))
  end
  print("{" .. table.concat(fields, ", ") .. "}")
end
