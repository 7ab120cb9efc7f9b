//! What the language server answers, with `$0` marking the cursor.

use serde_json::{Value, json};

use crate::editor::Editor;
use crate::support::{Fixture, assert_has};

const BELLS: &str = "//- p/Bell.java
package p;
/** Makes a <b>sound</b>. */
public interface Bell {
  int LOUD = 9;
  /** Rings {@code times} times. */
  void ring(int times);
  void ring(String tune, int... beats);
}
//- p/Gong.java
package p;
public class Gong implements Bell {
  public Gong(String metal) { }
  public void ring(int times) { }
  public void ring(String tune, int... beats) { }
}
//- p/Tower.java
package p;
class Tower {
  void noon(Bell bell) { bell.ring(Bell.LOUD); }
  void /* 🙂 */ dusk(Gong gong) { gong.ring(1); noon(gong); }
  java.util.function.IntConsumer later(Gong gong) { return gong::ring; }
}
//- q/Tone.java
package q;
public enum Tone { HIGH, LOW; public static void hum() { } }
//- q/Choir.java
package q;
import static q.Tone.hum;
class Choir { void sing() { hum(); } }
//- q/Tuned.java
package q;
public @interface Tuned { int pitch(); }";

/// A server with no index to start from, and a buffer `p/Mine.java`.
struct Scene {
    fixture: Fixture,
    editor: Editor,
    cursor: Value,
}

impl Scene {
    fn new() -> Self {
        let fixture = Fixture::with(BELLS);
        let editor = Editor::start(&fixture, "p/Mine.java", "");
        Self { fixture, editor, cursor: Value::Null }
    }

    fn write(&mut self, marked: &str) {
        let (before, _) = marked.split_once("$0").unwrap();
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.cursor = self.editor.at(before.matches('\n').count() as i64, column as i64);
        let document = json!({ "uri": self.editor.uri, "version": 2 });
        let change = json!({ "textDocument": document, "contentChanges": [{ "text": marked.replace("$0", "") }] });
        self.editor.tell("textDocument/didChange", change);
    }

    fn ask(&mut self, request: &str, marked: &str) -> Value {
        self.write(marked);
        self.request(&format!("textDocument/{request}"), self.cursor.clone())
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.editor.ask(method, params);
        assert!(reply.get("error").is_none(), "{reply}");
        reply["result"].take()
    }

    fn places(&mut self, request: &str, marked: &str) -> String {
        list(&self.ask(request, marked), place)
    }

    fn hover(&mut self, marked: &str) -> String {
        self.ask("hover", marked)["contents"]["value"].as_str().unwrap().into()
    }

    fn item(&mut self, marked: &str, label: &str) -> Value {
        let reply = self.ask("completion", marked);
        let found = reply["items"].as_array().unwrap().iter().find(|item| item["label"] == label);
        found.unwrap_or_else(|| panic!("{label} is not in {reply}")).clone()
    }
}

fn list(values: &Value, describe: impl Fn(&Value) -> String) -> String {
    values.as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ")
}

/// The line is counted from 1, and the column from 0.
fn place(location: &Value) -> String {
    let start = &location["range"]["start"];
    let file = location["uri"].as_str().unwrap().rsplit('/').next().unwrap().trim_end_matches(".java");
    format!("{file}:{}:{}", start["line"].as_u64().unwrap() + 1, start["character"])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn in_method(body: &str) -> String {
    format!("package p;\nclass Mine<T> {{ int count; void m(Gong gong, int times) {{\n{body}\n}} }}")
}

#[test]
fn every_kind_of_name_leads_to_its_declaration() {
    let mut scene = Scene::new();
    let cases = [
        ("gong.ring(ti$0mes);", "Mine:2:49"),
        ("{ int a; } { int a; $0a++; }", "Mine:3:17"),
        ("int \\u0061 = 0; int b = 1; b$0++;", "Mine:3:20"),
        ("Object o = gong; if (o instanceof Bell b) b$0.ring(1);", "Mine:3:39"),
        ("int count = 0; this.cou$0nt++;", "Mine:2:20"),
        ("T$0 own = null;", "Mine:2:11"),
        ("gong.ring(Gong.LO$0UD);", "Bell:4:6"),
        ("gong.ri$0ng(\"a\", 1);", "Gong:5:14"),
        ("new Go$0ng(\"tin\");", "Gong:3:9"),
        ("new To$0wer().dusk(gong);", "Tower:2:6"),
        ("new Tower().du$0sk(gong);", "Tower:4:16"),
        ("new Be$0ll() { };", "Bell:3:17"),
        ("@q.Tuned(pit$0ch = 1) int a;", "Tuned:2:30"),
        ("unkn$0own();", ""),
    ];
    for (body, expected) in cases {
        assert_eq!(scene.places("definition", &in_method(body)), expected, "{body}");
    }
}

#[test]
fn a_member_of_the_jdk_is_shown_in_a_file_that_can_be_opened() {
    let mut scene = Scene::new();
    let found = scene.ask("definition", &in_method("new java.util.ArrayList<Gong>().rem$0ove(gong);"));
    let source = std::fs::read_to_string(text(&found[0]["uri"]).trim_start_matches("file://")).unwrap();
    let line = source.lines().nth(found[0]["range"]["start"]["line"].as_u64().unwrap() as usize).unwrap();
    assert_has(line, &["public boolean remove(Object "]);
    assert_has(
        &scene.hover(&in_method("System.o$0ut.flush();")),
        &["java.lang.System#out", "static final PrintStream out"],
    );
}

#[test]
fn a_library_is_read_from_its_jar_of_sources_or_else_from_its_classes() {
    let fixture = Fixture::with(BELLS);
    let source = "package lib;\npublic class Clock {\n  /** Moves on. */\n  public void tick(long millis) { }\n}";
    fixture.file("sources/lib/Clock.java", source);
    let folder = fixture.path("");
    let run = |command: &str| {
        let status = std::process::Command::new("sh").args(["-c", command]).current_dir(&folder).status();
        assert!(status.unwrap().success());
    };
    run("javac -d classes sources/lib/Clock.java && jar cf clock.jar -C classes .");
    fixture.update(&["--classpath", "clock.jar"]);
    let editor = Editor::start(&fixture, "p/Mine.java", "");
    let mut scene = Scene { fixture, editor, cursor: Value::Null };
    let buffer = in_method("new lib.Clock().ti$0ck(1);");
    assert_has(&scene.hover(&buffer), &["public void tick(long arg0)"]);

    run("jar cf clock-sources.jar -C sources .");
    scene.editor = Editor::start(&scene.fixture, "p/Mine.java", "");
    assert_has(&scene.hover(&buffer), &["public void tick(long millis)", "Moves on."]);
    assert_eq!(scene.places("definition", &buffer), "Clock:4:14");
}

#[test]
fn references_cross_overrides_and_include_the_unsaved_buffer() {
    let mut scene = Scene::new();
    let calls = "Mine:3:5 Mine:3:31 Tower:3:30 Tower:4:39 Tower:5:65";
    assert_eq!(
        scene.places("references", &in_method("gong.ri$0ng(1); Bell b = gong; b.ring(2);")),
        format!("Gong:4:14 {calls}")
    );
    assert_eq!(
        scene.places("references", &in_method("gong.ring(1); Bell b = gong; b.ri$0ng(2);")),
        format!("Bell:6:7 {calls}")
    );
    assert_eq!(scene.places("references", &in_method("int a = Bell.LO$0UD;")), "Bell:4:6 Mine:3:13 Tower:3:40");
    assert_eq!(scene.places("references", &in_method("times$0++; { count = times; }")), "Mine:2:49 Mine:3:0 Mine:3:19");
    assert_eq!(scene.places("references", &in_method("q.Tone.h$0um();")), "Tone:2:49 Mine:3:7 Choir:3:28 Choir:2:21");
    assert_eq!(scene.places("implementation", &in_method("Be$0ll b;")), "Gong:2:13");
    assert_eq!(scene.places("implementation", &in_method("((Bell) gong).ri$0ng(1);")), "Gong:4:14");
}

#[test]
fn a_saved_file_is_seen_by_the_next_request() {
    let mut scene = Scene::new();
    let buffer = in_method("Be$0ll b;");
    assert_eq!(scene.places("implementation", &buffer), "Gong:2:13");
    scene.fixture.write("p/Chime.java", "package p; abstract class Chime implements Bell { }");
    let uri = format!("file://{}/p/Chime.java", scene.fixture.repo.display());
    scene.editor.tell("textDocument/didSave", json!({ "textDocument": { "uri": uri } }));
    assert_eq!(scene.places("implementation", &buffer), "Chime:1:26 Gong:2:13");
    assert_eq!(scene.fixture.value("SELECT count(*) FROM types WHERE name = 'p.Chime'"), "0");
}

#[test]
fn hover_gives_types_javadoc_and_behaviours() {
    let mut scene = Scene::new();
    assert_has(&scene.hover(&in_method("var all = java.util.List.of(gong); al$0l.size();")), &["List<Gong> all"]);
    assert_has(&scene.hover(&in_method("Be$0ll b;")), &["public interface Bell", "Makes a sound."]);
    assert_has(&scene.hover(&in_method("((Bell) gong).ri$0ng(1);")), &["void ring(int times)", "Rings times times."]);
    let polling =
        "class Mine { void wa$0it(Job job) throws Exception { while (!job.isDone()) { Thread.sleep(100); } } }";
    assert_has(&scene.hover(polling), &["polls with a sleep between checks"]);
}

#[test]
fn symbols_are_listed_for_a_document_and_found_in_the_workspace() {
    let mut scene = Scene::new();
    let outline = scene
        .ask("documentSymbol", "class Mine {$0 int a, b; void m() { new Object() { void n() {} }; } enum E { X } }");
    assert_eq!(tree(&outline), "Mine[a b m()[Mine$1[n()]] E[X]]");
    let mut named = |query: &str| {
        let found = scene.request("workspace/symbol", json!({ "query": query }));
        list(&found, |it| format!("{}@{}", text(&it["name"]), place(&it["location"])))
    };
    assert_eq!(named("To"), "Tone@Tone:2:12 Tower@Tower:2:6");
    assert_eq!(named("Tower.du"), "dusk(Gong)@Tower:4:16");
    assert_eq!(named("LOU"), "LOUD@Bell:4:6");
}

fn tree(symbols: &Value) -> String {
    list(symbols, |it| match it["children"].as_array().map_or(0, Vec::len) {
        0 => text(&it["name"]),
        _ => format!("{}[{}]", text(&it["name"]), tree(&it["children"])),
    })
}

#[test]
fn hierarchies_go_up_and_down() {
    let mut scene = Scene::new();
    let item = scene.ask("prepareCallHierarchy", &in_method("new Tower().no$0on(gong);"))[0].take();
    let incoming = scene.request("callHierarchy/incomingCalls", json!({ "item": item }));
    assert_eq!(list(&incoming, |it| text(&it["from"]["name"])), "m(Gong, int) dusk(Gong)");
    let outgoing = scene.request("callHierarchy/outgoingCalls", json!({ "item": incoming[1]["from"] }));
    let call = |it: &Value| format!("{}<{}", place(&it["to"]), it["fromRanges"][0]["start"]["character"]);
    assert_eq!(list(&outgoing, call), "Gong:4:14<39 Tower:3:7<48");

    let item = scene.ask("prepareTypeHierarchy", &in_method("new Go$0ng(\"\");"))[0].take();
    let above = scene.request("typeHierarchy/supertypes", json!({ "item": item }));
    assert_eq!(list(&above, |it| text(&it["name"])), "Object Bell");
    assert_eq!(list(&scene.request("typeHierarchy/subtypes", json!({ "item": above[1] })), place), "Gong:2:13");
}

#[test]
fn signature_help_follows_the_argument_being_typed() {
    let mut scene = Scene::new();
    let mut active = |body: &str| {
        let help = scene.ask("signatureHelp", &in_method(body));
        let signature = &help["signatures"][help["activeSignature"].as_u64()? as usize];
        let position = signature["activeParameter"].as_u64().or(help["activeParameter"].as_u64())?;
        let [start, end] = [0, 1].map(|at| signature["parameters"][position as usize]["label"][at].as_u64().unwrap());
        Some(text(&signature["label"])[start as usize..end as usize].to_owned())
    };
    assert_eq!(active("gong.ring($0").unwrap(), "int times");
    assert_eq!(active("gong.ring(\"a,b\".trim(), 1, (2 + $0").unwrap(), "int... beats");
    assert_eq!(active("m(new Gong($0").unwrap(), "String metal");
    assert_eq!(active("m(new java.util.HashMap<String, Gong>().get(1), $0").unwrap(), "int times");
    assert_eq!(active("gong.ring(1); $0"), None);
}

#[test]
fn completion_offers_every_kind_of_name_with_imports_and_arguments() {
    let mut scene = Scene::new();
    let mut first = |body: &str| text(&scene.ask("completion", &in_method(body))["items"][0]["label"]);
    let bodies = ["count = ti$0", "int a = Bell.$0", "new Tower().dusk($0", "Bell b = new G$0", "this.co$0"];
    assert_eq!(bodies.map(&mut first), ["times", "LOUD", "gong", "Gong", "count"]);

    scene.fixture.write("p/Many.java", "package p; class Many { Object a = new java.util.HashMap<>(); }");
    scene.editor.tell("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    scene.places("definition", &in_method("go$0ng.ring(1);"));
    assert_eq!(scene.item(&in_method("java.util.Map<T, T> all = new $0"), "HashMap")["detail"], "java.util.HashMap");

    let import = |item: Value| text(&item["additionalTextEdits"][0]["newText"]);
    assert_eq!(import(scene.item(&in_method("Ton$0"), "Tone")), "\n\nimport q.Tone;");
    assert_eq!(
        import(scene.item("class Mine { private ConcHM$0 }", "ConcurrentHashMap")),
        "import java.util.concurrent.ConcurrentHashMap;\n\n"
    );
    assert_eq!(import(scene.item("package p; class Mine { @Tu$0 void m() {} }", "Tuned")), "\n\nimport q.Tuned;");
    assert!(scene.item(&in_method("Tow$0"), "Tower").get("additionalTextEdits").is_none());
    assert_eq!(scene.item(&in_method("q.Tone t = null; switch (t) { case H$0 }"), "HIGH")["detail"], "Tone");

    assert_eq!(scene.item(&in_method("gong.ri$0"), "ring")["textEdit"]["newText"], "ring(${1:times})$0");
    assert_eq!(scene.item(&in_method("new Tower().no$0"), "noon")["textEdit"]["newText"], "noon(${1:gong})$0");
    assert_eq!(
        scene.item(&in_method("Integer.parseI$0"), "parseInt")["textEdit"]["newText"],
        "parseInt(${1:String})$0"
    );
    assert_eq!(scene.item(&in_method("new Object() { void a() { la$0 } void last() { } };"), "last")["kind"], 2);
}
