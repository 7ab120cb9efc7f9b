//! What one file yields, however it was written or saved.

use crate::support::{Fixture, assert_has};

const SAMPLE: &str = r#"package a;
/** A class. */
class A {
    static final int LIMIT = 3, SIZE = Math.max(1, 2);
    static { init(); }
    { init(); }
    /**
     * Finds größe.
     *
     * @return it
     */
    @Deprecated @SuppressWarnings("x")
    public static <T> int find(java.util.Map<String, ? extends T> map, int[] ids, String... rest) {
        for (int id : ids) if (id > 0 && rest != null || id < -1) return id > 5 ? 1 : 2;
        switch (ids.length) { case 1: case 2: break; default: }
        Runnable inLambda = () -> { while (ready()) init(); };
        Runnable inClass = new Runnable() { public void run() { if (ready()) init(); } };
        /* é */ return map.keySet().stream().map(String::length).toList().size();
    }
    A() { this(1); }
    A(int size) { super(); }
    static void init() {}
    static boolean ready() { return true; }
    enum Mode { PLAIN, FANCY(1) { void apply() { init(); } }; Mode() {} Mode(int level) {} void apply() {} }
    record Range(int low, int high) { Range { init(); } }
}
"#;

fn indexed_bytes(files: &[(&str, Vec<u8>)], pipeline: &str) -> Fixture {
    let fixture = Fixture::empty();
    for (path, bytes) in files {
        fixture.write(path, bytes);
    }
    fixture.commit("");
    fixture.update_with(pipeline);
    fixture
}

#[test]
fn members_have_their_names_lines_and_calls() {
    let fixture = Fixture::indexed(&format!("//- a/A.java\n{SAMPLE}"));
    assert_eq!(
        fixture.sql("SELECT type_name, signature, kind, start_line, end_line, complexity, call_sequence FROM methods"),
        [
            "a.A|SIZE|initializer|4|4|1|[max]",
            "a.A|<clinit>|initializer|5|5|1|[init]",
            "a.A|<init>|initializer|6|6|1|[init]",
            "a.A|find(java.util.Map<String, ? extends T>, int[], String...)|method|12|19|10|[ready, init, keySet, stream, map, toList, size]",
            "a.A$1|run()|method|17|17|2|[ready, init]",
            "a.A|A()|constructor|20|20|1|[]",
            "a.A|A(int)|constructor|21|21|1|[]",
            "a.A|init()|method|22|22|1|[]",
            "a.A|ready()|method|23|23|1|[]",
            "a.A$Mode|FANCY|initializer|24|24|1|[]",
            "a.A$Mode$1|apply()|method|24|24|1|[init]",
            "a.A$Mode|Mode()|constructor|24|24|1|[]",
            "a.A$Mode|Mode(int)|constructor|24|24|1|[]",
            "a.A$Mode|apply()|method|24|24|1|[]",
            "a.A$Range|Range(int, int)|constructor|25|25|1|[init]",
        ]
    );
    assert_eq!(
        fixture.value("SELECT modifiers, annotations, source[:11], doc FROM methods WHERE name = 'find'"),
        "[public, static]|[Deprecated, SuppressWarnings]|@Deprecated|Finds größe.\n\n@return it"
    );
    assert_eq!(
        fixture.sql("SELECT line, col, kind, callee FROM calls WHERE kind <> 'call' OR callee = 'keySet'"),
        [
            "17|32|new|Runnable",
            "18|28|call|keySet",
            "18|58|reference|length",
            "20|11|this|this",
            "21|19|super|super",
            "24|17|implicit_new|Mode",
            "24|24|new|Mode"
        ]
    );
    assert_eq!(
        fixture.sql("SELECT name, kind, start_line, end_line, supertypes FROM types"),
        [
            "a.A|class|3|26|[java.lang.Object]",
            "a.A$1|class|17|17|[java.lang.Object, java.lang.Runnable]",
            "a.A$Mode|enum|24|24|[java.lang.Enum]",
            "a.A$Mode$1|class|24|24|[a.A$Mode]",
            "a.A$Range|record|25|25|[java.lang.Record]",
        ]
    );
}

#[test]
fn ids_survive_edits_line_shifts_and_new_anonymous_classes_elsewhere() {
    let ids = "SELECT method_id FROM methods WHERE name IN ('find', 'run', 'ready') ORDER BY 1";
    let fixture = Fixture::indexed(&format!("//- a/A.java\n{SAMPLE}"));
    let before = fixture.sql(ids);
    fixture.commit(&format!(
        "//- a/A.java\n{}",
        SAMPLE.replace("{ init(); }\n    /**", "{ new Object() {}; }\n\n/**").replace("true", "false")
    ));
    fixture.update(&[]);
    assert_eq!(
        (fixture.sql(ids), fixture.value("SELECT type_name FROM methods WHERE name = 'run'")),
        (before, "a.A$2".into())
    );
}

#[test]
fn every_form_of_java_yields_its_methods_and_calls() {
    let fixture = Fixture::empty();
    let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/java-cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut expected = Vec::new();
    for path in cases {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let bytes = std::fs::read(&path).unwrap();
        fixture.write(format!("{name}/src/{name}.java"), &bytes);
        // Every `g()` is a call but for the declaration.
        let calls = String::from_utf8_lossy(&bytes).matches("g()").count().saturating_sub(1);
        expected.extend((calls > 0).then(|| format!("{name}|{calls}")));
    }
    fixture.commit("");
    fixture.update(&[]);
    expected.sort_by_key(|row| row.replace('|', " "));
    let calls = "SELECT split_part(path, '/', 1), count(*) FROM calls WHERE callee = 'g' AND kind = 'call' AND target_type = 'A' GROUP BY ALL ORDER BY 1";
    assert_eq!(fixture.sql(calls), expected);
    assert_eq!(fixture.sql("SELECT module FROM files WHERE problem IS NOT NULL"), ["latin1id", "latin1str"]);
    assert_eq!(fixture.sql("SELECT type_name, name FROM methods WHERE path LIKE 'compact/%'"), ["compact|main"]);
    assert_eq!(
        fixture.sql("SELECT line, col FROM calls WHERE path LIKE 'ukw/%' OR path LIKE 'ucomment/%'"),
        ["3|21", "5|11", "3|16", "4|11"]
    );
}

#[test]
fn encodings_and_line_endings_change_no_row() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{FEFF}{SAMPLE}").encode_utf16().flat_map(order).collect();
    let files = [
        ("clean/src/A.java", SAMPLE.into()),
        ("bom/src/A.java", format!("\u{FEFF}{SAMPLE}").into()),
        ("le/src/A.java", utf16(u16::to_le_bytes)),
        ("be/src/A.java", utf16(u16::to_be_bytes)),
        ("crlf/src/A.java", SAMPLE.replace('\n', "\r\n").into()),
        ("cr/src/A.java", SAMPLE.replace('\n', "\r").into()),
        ("unended/src/A.java", SAMPLE.trim_end().into()),
    ];
    let fixture = indexed_bytes(&files, "");
    for rows in [
        "SELECT lines, problem FROM files",
        "SELECT * EXCLUDE (method_id, path) FROM methods",
        "SELECT * EXCLUDE (method_id, path, target_id) FROM calls",
    ] {
        assert_eq!(fixture.sql(&format!("SELECT DISTINCT count(*) FROM ({rows}) r GROUP BY r")), ["7"], "{rows}");
    }
}

#[test]
fn a_legacy_encoding_keeps_every_call_and_the_setting_reads_it_exactly() {
    for (encoding, word) in [(encoding_rs::WINDOWS_1252, "café"), (encoding_rs::GBK, "中文")] {
        let text = format!("class A {{ /** {word} */ void f() {{ g(\"{word}\"); }} void g(String s) {{}} }}");
        let fixture = indexed_bytes(&[("A.java", encoding.encode(&text).0.into())], "");
        assert_has(&fixture.value("SELECT problem FROM files"), &["not valid UTF-8", "`encoding`"]);
        assert_eq!(fixture.targets("g"), ["A(java.lang.String)"]);
        fixture.update_with(&format!("[files]\nencoding = '{}'", encoding.name()));
        assert_eq!(
            fixture.value("SELECT doc, problem FROM methods JOIN files USING (path) WHERE name = 'f'"),
            format!("{word}|NULL")
        );
    }
}

#[test]
fn a_broken_method_costs_no_other() {
    let breakages = [
        "int x = ;",
        "if (x) {",
        "}",
        "call(1, ",
        "String s = \"unclosed;",
        "for (;; {",
        "class",
        "<<<<<<< HEAD\n        if (a) {\n=======\n        if (b) {\n>>>>>>> other\n        }",
    ];
    let file = |broken: &str| {
        let methods = [("before", "one();"), ("broken", broken), ("after", "two();"), ("last", "three();")];
        format!(
            "package p;\n\npublic class A {{\n{}}}\n",
            methods
                .map(|(name, body)| format!("    @Test\n    public void {name}() {{\n        {body}\n    }}\n\n"))
                .concat()
        )
    };
    let paths: Vec<String> = (0..breakages.len()).map(|number| format!("{number}/A.java")).collect();
    let files: Vec<_> = paths
        .iter()
        .zip(breakages)
        .map(|(path, broken)| (path.as_str(), file(&broken.replace("<<<<<<<", "\n<<<<<<<")).into()))
        .collect();
    let fixture = indexed_bytes(&files, "");
    let intact = "SELECT path, string_agg(type_name || '.' || name || call_sequence::VARCHAR, ' ' ORDER BY start_line) FROM methods \
                  WHERE name IN ('before', 'after', 'last') GROUP BY ALL ORDER BY 1";
    assert_eq!(
        fixture.sql(intact),
        paths.iter().map(|path| format!("{path}|p.A.before[one] p.A.after[two] p.A.last[three]")).collect::<Vec<_>>()
    );
    assert_eq!(fixture.sql("SELECT DISTINCT problem[:12] FROM files ORDER BY 1"), ["merge confli", "syntax error"]);
}

#[test]
fn absurd_files_are_indexed_or_refused_and_cost_no_other() {
    let method = |body: String| {
        format!("class A {{ int g() {{ return 0; }} A a() {{ return this; }} void f() {{ {body} }} }}").into_bytes()
    };
    let files = [
        ("a/blocks.java", method("{".repeat(10_000) + &"}".repeat(10_000))),
        ("b/chain.java", method(format!("a(){}.g();", ".a()".repeat(3000)))),
        ("c/classes.java", method("new Object() { void f() { ".repeat(100) + &"} };".repeat(100))),
        ("d/comments.java", "/* ".repeat(300_000).into()),
        ("e/good.java", method("g();".into())),
        ("f/ifs.java", method("if (g() > 0) {} else ".repeat(6000) + ";")),
        ("g/large.java", method(" ".repeat(2 << 20))),
        ("h/lfs.java", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n".into()),
        ("i/noise.java", (0..20_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect()),
        ("j/sum.java", method(format!("int x = {}g();", "1 + ".repeat(100_000)))),
    ];
    let fixture = indexed_bytes(&files, "[limits]\nfile_bytes = 2000000");
    assert_eq!(
        fixture
            .sql("SELECT path, problem[:9], (SELECT count(target_id) FROM calls c WHERE c.path = f.path) FROM files f"),
        [
            "a/blocks.java|nested to|0",
            "b/chain.java|NULL|3002",
            "c/classes.java|nested to|0",
            "d/comments.java|too costl|0",
            "e/good.java|NULL|1",
            "f/ifs.java|NULL|6000",
            "g/large.java|too large|0",
            "h/lfs.java|Git LFS p|0",
            "i/noise.java|not valid|0",
            "j/sum.java|NULL|1",
        ]
    );
}

#[test]
fn generated_test_and_excluded_files_are_flagged() {
    let fixture = Fixture::with(
        "//- a/src/main/java/A.java\n// Generated by the protocol buffer compiler.\nclass A {}\n\
         //- a/src/main/java/B.java\n@javax.annotation.Generated(\"x\") class B {}\n\
         //- a/src/main/java/C.java\n/** Holds ids generated by the server. */ class C {}\n\
         //- a/src/test/java/D.java\nclass D {}\n\
         //- old/E.java\nclass E { void f() {} }\n",
    );
    fixture.update_with("[files]\nexclude = ['old']");
    assert_eq!(
        fixture.sql("SELECT is_generated, is_test, problem[:8] FROM files"),
        ["true|false|NULL", "true|false|NULL", "false|false|NULL", "false|true|NULL", "false|false|excluded"]
    );
    assert_eq!(fixture.value("SELECT count(*) FROM methods"), "0");
}
