-- Edits Orders.java with Neovim's own client, and prints what the server answers as JSON.
local client = vim.lsp.start_client({
  cmd = { vim.env.DENDRA, "lsp" },
  root_dir = vim.fn.getcwd(),
  capabilities = { textDocument = { completion = { completionItem = { snippetSupport = true } } } },
})
vim.lsp.buf_attach_client(0, client)
assert(vim.wait(20000, function() return next(vim.lsp.get_active_clients()) ~= nil end), "the server did not start")

local function ask(method, params)
  return vim.lsp.buf_request_sync(0, method, params, 20000)[client].result
end

-- Neovim turns the cursor's byte offset into UTF-16 units.
local function at(line, text)
  vim.api.nvim_win_set_cursor(0, { line, select(2, vim.fn.getline(line):find(text, 1, true)) })
  return vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), { context = { includeDeclaration = true } })
end

local function places(locations)
  return vim.tbl_map(function(it)
    return ("%s:%d:%d"):format(it.uri:match("[^/]*$"), it.range.start.line + 1, it.range.start.character + 1)
  end, locations)
end

local seen = {}
vim.o.virtualedit = "onemore"
vim.api.nvim_buf_set_lines(0, 13, 13, true, { "/* 🙂é */ buffer.rel" })
local item = ask("textDocument/completion", at(14, "rel")).items[1]
seen.documentation = ask("completionItem/resolve", item).documentation.value
vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), "utf-16")
seen.line = vim.fn.getline(14)
vim.api.nvim_buf_set_text(0, 13, #seen.line - 2, 13, #seen.line, { ";" })
seen.definition = places(ask("textDocument/definition", at(14, "buffer.r")))
seen.type = places(ask("textDocument/definition", at(11, "Buf")))
seen.references = places(ask("textDocument/references", at(7, "ret")))
seen.hover = ask("textDocument/hover", at(7, "ret")).contents.value
io.stdout:write(vim.json.encode(seen))
vim.cmd("quitall!")
