-- evalens in Neovim 0.12 or later. Copy this into init.lua, or save it as plugin/evalens.lua beside that.
vim.lsp.config("evalens", {
  cmd = { "evalens", "lsp" },
  filetypes = { "yaml", "json", "jsonl", "toml", "csv", "tsv" },
  root_markers = { "evalens.yaml", "evalens.yml", ".git" },
  handlers = {
    -- After an edit, Neovim 0.12.2 ignores requests to refresh lenses until they are turned off and on.
    ["workspace/codeLens/refresh"] = function(err, result, context)
      for buffer in pairs(vim.lsp.get_client_by_id(context.client_id).attached_buffers) do
        if vim.fn.has("nvim-0.13") == 0 and vim.b[buffer].evalens_tick ~= vim.b[buffer].changedtick then
          vim.b[buffer].evalens_tick = vim.b[buffer].changedtick
          vim.lsp.codelens.enable(false, { bufnr = buffer })
          vim.lsp.codelens.enable(true, { bufnr = buffer })
        end
      end
      return vim.lsp.handlers["workspace/codeLens/refresh"](err, result, context)
    end,
  },
  on_attach = function(client, buffer)
    local uri = vim.uri_from_bufnr(buffer)
    local function command(name, id, arguments)
      vim.api.nvim_buf_create_user_command(buffer, name, function()
        client:exec_cmd({ title = name, command = id, arguments = arguments() }, { bufnr = buffer })
      end, {})
    end
    command("EvalensCase", "evalens.run", function() return { { uri = uri, line = vim.fn.line(".") - 1 } } end)
    command("EvalensFile", "evalens.run", function() return { { uri = uri } } end)
    command("EvalensCancel", "evalens.cancel", function() return {} end)

    vim.lsp.codelens.enable(true, { bufnr = buffer })
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    vim.lsp.completion.enable(true, client.id, buffer, { autotrigger = true })

    -- A large file gets lenses and diagnostics only near the lines on screen.
    vim.api.nvim_create_autocmd({ "WinScrolled", "BufEnter" }, {
      buffer = buffer,
      callback = function()
        client:notify("evalens/viewport", { uri = uri, first = vim.fn.line("w0") - 1, last = vim.fn.line("w$") - 1 })
      end,
    })
  end,
})
vim.lsp.enable("evalens")
