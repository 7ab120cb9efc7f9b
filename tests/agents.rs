//! `mcp` in a repository that is being edited.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Fixture, SHOP, assert_has};

const EXTRA: &str = "core/src/main/java/shop/Extra.java";

struct Agent {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    fn start(fixture: &Fixture, flags: &[&str]) -> Self {
        let mut command = fixture.command(&[&["mcp", "--time-limit", "200"], flags].concat());
        let mut server =
            command.current_dir(&fixture.repo).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({ "name": "test", "version": "1" });
        agent.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
        agent
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        writeln!(self.server.stdin.as_mut().unwrap(), "{request}").unwrap();
        serde_json::from_str::<Value>(&self.replies.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        result["content"][0]["text"].as_str().unwrap().into()
    }

    fn implementations(&mut self) -> String {
        self.call("implementations", json!({ "symbol": "Buffer" }))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
fn two_servers_start_from_nothing_and_each_call_sees_the_edits_before_it() {
    let fixture = Fixture::with(SHOP);
    let mut agents = [(); 2].map(|()| Agent::start(&fixture, &[]));
    for round in 0..3 {
        fixture.write(
            EXTRA,
            format!("package shop; abstract class Extra{round} implements Buffer {{ void zebra() {{}} }}"),
        );
        for agent in &mut agents {
            assert_has(&agent.implementations(), &["HeapBuffer", &format!("Extra{round}"), "with the work tree"]);
            assert_has(&agent.call("search", json!({ "q": "zebra" })), &[&format!("Extra{round}#zebra()")]);
        }
    }
    std::fs::remove_file(fixture.repo.join(EXTRA)).unwrap();
    assert!(!agents[0].implementations().contains("Extra"));
    assert_eq!(fixture.json(&["status"])["snapshot"], 1);
    fixture.verify();
}

#[test]
fn a_server_takes_no_lock_and_outlives_the_files_that_a_writer_removes() {
    let fixture = Fixture::indexed(SHOP);
    let mut agent = Agent::start(&fixture, &[]);
    let mut plain = Agent::start(&fixture, &["--no-worktree"]);
    fixture.write(EXTRA, "package shop; abstract class Extra implements Buffer { }");
    assert_has(&agent.implementations(), &["Extra"]);
    assert!(!plain.implementations().contains("Extra"));

    fixture.commit("");
    fixture.update(&[]);
    fixture.ok(&["gc", "--all"]);
    assert_has(&plain.implementations(), &["Extra", "(snapshot 2)"]);
    fixture.write(EXTRA, "package shop; abstract class Later implements Buffer { }");
    assert_has(&agent.implementations(), &["Later", "snapshot 2 with the work tree"]);

    std::fs::remove_dir_all(&fixture.index).unwrap();
    assert_has(&agent.implementations(), &["Later", "snapshot 1 with the work tree"]);
}

#[test]
fn the_scratch_folder_of_a_killed_server_is_removed_by_the_next() {
    let fixture = Fixture::indexed(SHOP);
    for _ in 0..3 {
        Agent::start(&fixture, &[]).implementations();
    }
    assert_eq!(fixture.cache.join("dendra/drafts").read_dir().unwrap().count(), 1);
}

#[test]
fn a_deep_list_gives_its_total_at_each_depth() {
    let methods =
        (0..30).map(|at| format!("void near{at}() {{ target(); }} void far{at}() {{ near{at}(); near0(); }}\n"));
    let fixture =
        Fixture::indexed(&format!("//- A.java\nclass A {{ void target() {{}}\n{} }}", methods.collect::<String>()));
    let answer = Agent::start(&fixture, &[]).call("callers", json!({ "method": "A.target", "depth": 4 }));
    assert_has(&answer, &["30 at depth 1 (from offset 0), 59 at depth 2 (from offset 30)", "20 of 89 are listed"]);
}

#[test]
fn a_task_gets_source_outlines_and_routes_within_its_budget() {
    let filler = "        log(\"still counting\");\n".repeat(60);
    let fixture = Fixture::indexed(&format!(
        "//- Till.java\n/** Takes payments. */\nclass Till {{\n    void refundPayment(Bank bank) {{ step(bank); }}\n    \
         void step(Bank bank) {{ bank.reverseRefund(); }}\n    void countRefunds() {{\n{filler}    }}\n}}\n\
         //- Bank.java\nclass Bank {{ void reverseRefund() {{ }} }}"
    ));
    let explore = |tokens: usize| fixture.ok(&["explore", "refund a payment", "--tokens", &tokens.to_string()]);
    let whole = explore(2000);
    let route = "Till.refundPayment > Till.step > Bank.reverseRefund";
    assert_has(&whole, &["## class Till", "Takes payments", "void refundPayment(Bank bank) { step(bank); }", route]);
    assert_eq!(whole.matches("still counting").count(), 60);
    for tokens in [200, 300, 500] {
        let cut = explore(tokens);
        assert!(cut.len() * 2 <= tokens * 7 && cut.contains("{ step(bank); }"), "{cut}");
    }
    fixture.fails(&["explore", "refund", "--tokens", "5"], 2, &["must be from 200"]);
}
