-- Turns a fresh Lua 5.2 into what scripts written for Argo CD expect: Lua 5.1 with `goto`, and no way out.
local use_open_libs = ...
local string, table, math = string, table, math
local error, load, next, select, tostring, type = error, load, next, select, tostring, type
local format, gsub, insert, remove, sort = string.format, string.gsub, table.insert, table.remove, table.sort

dofile, loadfile = nil, nil
os = {time = os.time, date = os.date, difftime = os.difftime, clock = os.clock}

-- Standard output belongs to the pool.
function print() end

-- Compiled chunks are not verified, so only text is loaded.
function _G.load(chunk, name) return load(chunk, name, "t") end
loadstring = _G.load

unpack = table.unpack
function table.getn(list) return #list end

function table.maxn(list)
  local highest = 0
  for key in next, list do
    if type(key) == "number" and key > highest then highest = key end
  end
  return highest
end

-- In 5.1 a position outside the list is no error.
function table.insert(list, ...)
  local position, value = ...
  if select("#", ...) == 2 and (position < 1 or position > #list) then
    list[position] = value
  else
    insert(list, ...)
  end
end

function table.remove(list, position)
  if position == nil or (position >= 1 and position <= #list) then return remove(list, position) end
  return nil
end

function _G.tostring(value)
  if type(value) == "number" and value % 1 == 0 and value > -2^63 and value < 2^63 then return format("%.0f", value) end
  return tostring(value)
end

-- Lua's own order differs from run to run, and a message that keeps changing would be written again and again.
local function before(left, right)
  local kind = type(left)
  if kind ~= type(right) then return kind < type(right) end
  return (kind == "number" or kind == "string") and left < right
end

function pairs(map)
  if type(map) ~= "table" then error("bad argument #1 to 'pairs' (table expected, got " .. type(map) .. ")", 2) end
  local keys, index = {}, 0
  for key in next, map do keys[#keys + 1] = key end
  for position = 2, #keys do
    if before(keys[position], keys[position - 1]) then
      sort(keys, before)
      break
    end
  end
  return function()
    repeat index = index + 1 until keys[index] == nil or map[keys[index]] ~= nil
    local key = keys[index]
    if key ~= nil then return key, map[key] end
  end, map, nil
end

local modules = {_G = _G, os = os, table = table}
if use_open_libs then
  modules.string, modules.math, modules.coroutine = string, math, coroutine
  string.dump, string.gfind, math.mod = nil, string.gmatch, math.fmod
  function math.log10(number) return math.log(number, 10) end
  -- Argo CD formats with Go, which has %v.
  function string.format(pattern, ...) return format(gsub(pattern, "%%.", {["%v"] = "%s"}), ...) end
else
  getmetatable("").__index = nil
  _G.string, _G.math, coroutine = nil, nil, nil
end

function require(name)
  return modules[name] or error("module '" .. tostring(name) .. "' is not available", 2)
end
