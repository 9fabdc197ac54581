-- Prints what a Lua build makes of floats, errors, coroutines, formats and files.
-- Nothing here shows an address or depends on the order of a hash table.

local function show(title, ...) print(title .. ":", ...) end

-- Floats.
local values = { 0.0, -0.0, 0.1, 1 / 3, -2.5, 1e15, 1e100, 2 ^ 53, 2 ^ -1022, 123456.789 }
for _, value in ipairs(values) do
  show("float", value, string.format("%.17g %e %a %10.3f %G", value, value, value, value, value))
  assert(tonumber(string.format("%.17g", value)) == value)
  assert(tonumber(string.format("%a", value)) == value)
end
show("limits", math.huge, -math.huge, math.maxinteger, math.mininteger, math.pi, 5e-324)
for _, name in ipairs({ "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt" }) do
  show(name, string.format("%.12g %.12g", math[name](0.25), math[name](0.9)))
end
show("rounding", math.floor(-3.5), math.ceil(3.2), math.fmod(-7.5, 2), 7.5 // 2, -7 % 3.0, math.modf(3.75))
show("powers", 2 ^ 10, 2 ^ 0.5, 10 ^ -3, math.log(1024, 2), math.log(1000, 10), math.atan(1, -1))
for _, text in ipairs({ "0x1.8p3", "1e-320", " 12 ", "1e", ".5", "9007199254740993", "1e400", "0x" }) do
  show("tonumber", text, tonumber(text))
end

-- Errors.
show("pcall", pcall(error, "plain", 0))
show("pcall", select(2, pcall(error, { code = 42 })).code)
show("pcall", pcall(string.rep))
show("pcall", pcall(math.tointeger, 3.0))
show("xpcall", xpcall(function() return 1 // 0 end, function(e) return (e:gsub(".*: ", "")) end))
local function nest(depth)
  if depth == 0 then error("bottom", 0) end
  error(select(2, pcall(nest, depth - 1)) .. ".", 0)
end
show("nested", pcall(nest, 60))
local function forever() return 1 + forever() end
show("overflow", select(2, pcall(forever)):match("stack overflow"))
local function through_c() return (string.gsub("x", ".", through_c)) end
show("C overflow", select(2, pcall(through_c)):match("stack overflow"))
show("syntax", load("return 1 +", "=chunk"))

-- Coroutines.
local function permutations(items, n)
  if n <= 1 then return coroutine.yield(table.concat(items)) end
  for i = 1, n do
    items[n], items[i] = items[i], items[n]
    permutations(items, n - 1)
    items[n], items[i] = items[i], items[n]
  end
end
local all = {}
for word in coroutine.wrap(function() permutations({ "a", "b", "c", "d" }, 4) end) do
  all[#all + 1] = word
end
table.sort(all, function(a, b) return a > b end)
show("permutations", table.concat(all, " "))
local worker = coroutine.create(function(a)
  local guard <close> = setmetatable({}, { __close = function() show("closed") end })
  local ok, message = pcall(function() error(coroutine.yield(a * 2), 0) end)
  coroutine.yield(ok, message)
  error("last", 0)
end)
for _, value in ipairs({ 21, "through pcall", 0, 0 }) do
  show("resume", coroutine.status(worker), coroutine.resume(worker, value))
end
show("close", coroutine.close(worker))

-- Strings.
show("format", string.format("%5d|%-5d|%05d|%+d|%#x|%o|%c", 42, 42, 42, 42, 255, 8, 65))
show("format", string.format("%10s|%-10s|%.2s|%q|%q|%%", "right", "left", "cut", "a\n\0b", 0.1))
show("format", string.format("%5.2f|%-9.1e|%#g|%.0f|%.0f|%99.60f", math.pi, 12345.678, 1, 0.5, 1.5, 0.1))
show("patterns", ("key = value; other=1"):gsub("(%w+)%s*=%s*(%w+)", "%2=%1"))
show("classes", (("a1 _\t,Z"):gsub("%p", "P"):gsub("%s", "S"):upper()), "a" < "B")
show("pack", string.unpack("<i3dz", string.pack("<i3dz", -2, 1.5, "end")))
show("utf8", utf8.char(72, 228, 8364, 128512), utf8.len("häßlich"))

-- Dates and files.
show("date", os.date("!%Y-%m-%d %H:%M:%S %j %a %b %U %p|%c|%x|%X", 1709210096))
show("time", os.time({ year = 2001, month = 14, day = 3 }) - os.time({ year = 2002, month = 2, day = 1 }))
local file = assert(io.open("features.tmp", "w+"))
file:write("first line\n", 3.25, " 0x10 -7e2\n", ("x"):rep(10000))
show("seek", file:seek("cur"), file:seek("set"))
show("read", file:read("l", "n", "n", "n"))
show("rest", #file:read("a"), file:read(0), file:close())
show("remove", os.remove("features.tmp"))
show("missing", io.open("features.tmp"))

-- The collector.
local finalized = 0
for i = 1, 20000 do
  setmetatable({ ("x"):rep(i % 100) }, { __gc = function() finalized = finalized + 1 end })
end
collectgarbage()
show("finalized", finalized)
io.stderr:write("done\n")
