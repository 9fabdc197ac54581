-- A benchmark's work for the interpreter: lua workload.lua SEED ROUNDS.
-- Calls, tables, strings, floats, errors and coroutines each get a share.

local seed, rounds = tonumber(arg[1]), tonumber(arg[2])
math.randomseed(seed)

local function calls()
  local function paths(right, down)
    if right == 0 or down == 0 then return 1 end
    return paths(right - 1, down) + paths(right, down - 1)
  end
  return paths(10, 10 + seed % 2)
end

local function trees()
  local function insert(node, key)
    if not node then return { key = key } end
    local side = key < node.key and "left" or "right"
    node[side] = insert(node[side], key)
    return node
  end
  local function depth(node)
    return node and 1 + math.max(depth(node.left), depth(node.right)) or 0
  end
  local root
  for _ = 1, 12000 do root = insert(root, math.random(1 << 30)) end
  return depth(root)
end

local function sorting()
  local total = 0
  for _ = 1, 250 do
    local items = {}
    for i = 1, 90 do items[i] = math.random(100000) end
    table.sort(items, function(a, b) return a > b end)
    total = total + items[45]
  end
  return total
end

local function strings()
  local words, counts, distinct = {}, {}, 0
  for i = 1, 15000 do
    words[i] = string.format("%s%x", ("ab"):rep(math.random(3)), math.random(3000))
  end
  local text = table.concat(words, " "):gsub("%d+", string.reverse):upper()
  for word in text:gmatch("%w+") do
    if not counts[word] then distinct = distinct + 1 end
    counts[word] = (counts[word] or 0) + 1
  end
  return distinct
end

local function floats()
  local angle, speed = math.random(), 0.0
  for _ = 1, 120000 do
    speed = speed - math.sin(angle) * 0.001 - speed * 0.00001
    angle = angle + speed * 0.001
  end
  return math.floor(angle * 1000)
end

local function control()
  local total = 0
  local numbers = coroutine.wrap(function()
    for i = 1, math.huge do coroutine.yield(i) end
  end)
  for _ = 1, 15000 do
    local ok, value = pcall(function(n)
      if n % 4 == 0 then error(n) end
      return n
    end, numbers())
    total = total + (ok and value or -value)
  end
  return total
end

for _ = 1, rounds do
  print(calls(), trees(), sorting(), strings(), floats(), control())
end
