-- Edits and runs the suite named by the first argument, and prints what a user would have seen, as JSON.

local patience = tonumber(arg[2]) * 1000
local seen = {}

local function wait_until(what, condition)
  if not vim.wait(patience, condition) then
    local state = { vim.api.nvim_buf_get_lines(0, 0, -1, true), vim.diagnostic.get(0) }
    error("gave up waiting until " .. what .. "\n" .. vim.inspect(state))
  end
end

local function diagnostics_from(source)
  return vim.tbl_filter(function(diagnostic) return diagnostic.source == source end, vim.diagnostic.get(0))
end

local function first_diagnostic(source)
  wait_until("there is a diagnostic from " .. source, function() return #diagnostics_from(source) > 0 end)
  local found = diagnostics_from(source)[1]
  local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
  return { text = table.concat(text, "\n"), message = found.message, count = #vim.diagnostic.get(0) }
end

-- Puts the cursor at the start of some text, and gives its line and byte column, from 0.
local function go_to(text)
  assert(vim.fn.search("\\V" .. text, "cw") > 0, "no " .. text)
  return vim.fn.line(".") - 1, vim.fn.col(".") - 1
end

local function replace(old, new)
  local line, column = go_to(old)
  vim.api.nvim_buf_set_text(0, line, column, line, column + #old, { new })
end

local function wait_for_lens(title)
  wait_until("a lens says " .. title, function()
    return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):any(function(found)
      return found.lens.command.title:find(title, 1, true)
    end)
  end)
end

vim.cmd.edit(arg[1])
local buffer = vim.api.nvim_get_current_buf()
seen.typo = first_diagnostic("evalens")
local client = vim.lsp.get_clients({ name = "evalens" })[1]
seen.encoding = client.offset_encoding

replace("contians", "conta")
local line, column = go_to("conta")
local where = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = line, character = column + 5 } }
local reply = client:request_sync("textDocument/completion", where, patience, buffer).result
local item = vim.iter(reply.items or reply):find(function(each) return each.label == "contains" end)
vim.lsp.util.apply_text_edits({ item.textEdit }, buffer, client.offset_encoding)
wait_until("the typo is gone", function() return #vim.diagnostic.get(0) == 0 end)
seen.completed = vim.api.nvim_get_current_line()

wait_for_lens("▶ Run")
go_to("id: accents")
vim.lsp.codelens.run()
seen.failure = first_diagnostic("evalens run")
wait_for_lens("✗ failed")

replace("thé 🍵", "café 🙂")
wait_for_lens("✓ passed · output from")
wait_until("both assertions have a tick", function()
  seen.hints = vim.tbl_map(function(found) return found.inlay_hint end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
  return #seen.hints == 2 and seen.hints[2].label == "✓"
end)
vim.cmd.EvalensCase()
wait_for_lens("✓ passed in")
wait_until("the failure is gone", function() return #vim.diagnostic.get(0) == 0 end)

io.write(vim.json.encode(seen))
