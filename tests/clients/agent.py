"""Calls each tool through the official MCP client. Arguments: dendra and its index."""

import asyncio
import sys

from mcp import Client, StdioServerParameters

NET = "lib/src/main/java/lib/Net.java"
CASES = [
    ("search", {"q": "wait after a failure", "limit": 1}, f"Net#retryWithBackoff(Runnable) {NET}:6\n  /** Waits"),
    ("explore", {"task": "wait after a failure", "tokens": 200}, "Net#retryWithBackoff(Runnable)"),
    ("grep", {"pattern": r"Thread\.sle+p"}, f"{NET}:7: for (int i"),
    ("method", {"method": f"{NET}:9"}, "return new ArrayList<>();"),
    ("show", {"symbol": "Net"}, "class Net"),
    ("uses", {"symbol": "HeapBuffer.references", "tests": "exclude"}, "2 uses: 2 write"),
    ("implementations", {"symbol": "Buffer"}, "HeapBuffer"),
    ("callers", {"method": "Net.parseHeaders"}, f"Net#maxConfigSize() {NET}:13 calls Net#parseHeaders(String) at line 13"),
    ("callees", {"method": "Net.retryWithBackoff"}, "calls java.lang.Thread#sleep(long)"),
    ("path", {"from": "Net.maxConfigSize", "to": "Net.parseHeaders"}, "line 13 calls Net#parseHeaders(String)"),
    ("similar", {"method": "Orders.leak", "limit": 2}, "(more from offset 2)"),
    ("history", {"method": "Net.parseHeaders"}, "added by Test: Change"),
    ("diff", {"from": "HEAD~1", "to": "HEAD"}, "added    Net#maxConfigSize()"),
    ("impact", {"from": "HEAD", "to": "HEAD"}, "no test is reached"),
    ("review", {"from": "HEAD", "to": "HEAD"}, "0 findings"),
    ("file", {"path": "Net.java"}, "6-8  Net#retryWithBackoff(Runnable)"),
    ("definition", {"path": NET, "line": 10, "col": 20}, "String#isEmpty()"),
    ("complete", {"path": NET, "line": 10, "col": 21}, "boolean isEmpty()"),
    ("neurons", {"limit": 2}, "fires for"),
    ("neuron", {"neuron": "0:0", "limit": 2}, "(snapshot 1"),
    ("tags", {}, "Nothing was found."),
    ("tag", {"tag": "retry"}, None),
    ("status", {}, "in 6 files"),
]


async def main():
    dendra, index = sys.argv[1:]
    async with Client(StdioServerParameters(command=dendra, args=["mcp", "--index", index])) as client:
        tools = (await client.list_tools()).tools
        listed = [tool.name for tool in tools[:-1]]
        others = tools[-1].input_schema["properties"]["question"]["enum"]
        assert sorted(listed + others) == sorted(name for name, _, _ in CASES)
        assert len(tools) < 10 and "history(method, " in tools[-1].description
        assert all(len(tool.description) > 40 and tool.annotations.read_only_hint for tool in tools)
        for name, arguments, expected in CASES:
            request = (name, arguments) if name in listed else ("ask", {"question": name, "arguments": arguments})
            result = await client.call_tool(*request)
            text = result.content[0].text
            if expected is None:
                assert result.is_error and "there is no" in text, (name, text)
                continue
            assert not result.is_error and expected in text and text.endswith("the work tree)"), (name, text)
            assert len(text) < 800, text
        for arguments, expected in [({"method": "write"}, "could be any of"), ({"name": "a"}, "unknown field")]:
            result = await client.call_tool("ask", {"question": "method", "arguments": arguments})
            assert result.is_error and expected in result.content[0].text, result


asyncio.run(main())
