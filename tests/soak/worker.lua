-- As worker.php. Lua adds, and checks take turns between Lua and the module's variable.

---@param run string FIRST,LAST,STEP
---@return integer, integer, integer
local function bounds(run)
    local first, last, step = run:match("(%d+),(%d+),(%d+)")
    return tonumber(first), tonumber(last), tonumber(step)
end

---@param filter shmbloom.Filter
return function(filter)
    local first, last, step = bounds(ngx.var.arg_add)
    for key = first, last, step do
        local _, err = filter:add(key)
        assert(not err, err)
    end
    local letters = {}
    first, last, step = bounds(ngx.var.arg_check)
    for key = first, last, step do
        ngx.var.key = ("%d"):format(key)
        local answer = #letters % 2 == 0 and filter:check(key) or ngx.var.known
        letters[#letters + 1] = answer:sub(1, 1)
    end
    ngx.print(letters)
end
