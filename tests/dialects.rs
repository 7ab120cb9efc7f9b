//! The encodings that builds declare, and `lombok.config`.

use encoding_rs::{Encoding, SHIFT_JIS, WINDOWS_1251};

use crate::support::{Fixture, assert_has};

/// In Shift JIS, 表 and 能 end with the byte of a backslash.
const JAPANESE: &str = "class A { String 表示() { return \"能\"; } void use() { 表示(); } }";

fn write_in(fixture: &Fixture, path: &str, encoding: &'static Encoding, text: &str) {
    fixture.write(path, encoding.encode(text).0);
}

fn pom_with(encoding: &str) -> String {
    format!(
        "<project><groupId>g</groupId><artifactId>a</artifactId><properties>\
         <project.build.sourceEncoding>{encoding}</project.build.sourceEncoding></properties></project>\n"
    )
}

fn callees(fixture: &Fixture) -> Vec<String> {
    fixture.sql("SELECT callee FROM calls WHERE unresolved IS NULL ORDER BY path")
}

#[test]
fn a_change_of_encoding_extracts_the_files_of_that_module_again() {
    let fixture = Fixture::empty();
    write_in(&fixture, "a/src/main/java/A.java", SHIFT_JIS, JAPANESE);
    fixture.commit("//- a/pom.xml\n<project/>\n//- b/src/main/java/B.java\nclass B { void é() { é(); } }");
    fixture.update(&[]);
    assert_has(&fixture.ok(&["status"]), &["not valid UTF-8"]);

    fixture.commit(&format!("//- a/pom.xml\n{}", pom_with("MS932")));
    assert_eq!(fixture.update(&[]).unwrap()[0], 1);
    assert_eq!(callees(&fixture), ["表示", "é"]);
    fixture.verify();

    write_in(&fixture, "a/src/main/java/A.java", SHIFT_JIS, &JAPANESE.replace('能', "機能"));
    fixture.commit("");
    fixture.update(&[]);
    assert_has(&fixture.ok(&["diff", "HEAD~1", "HEAD"]), &["表示"]);

    fixture.commit(&format!("//- a/pom.xml\n{}", pom_with("klingon")));
    fixture.update(&[]);
    assert_has(&fixture.ok(&["status"]), &["declares the encoding `klingon`"]);
    fixture.verify();
}

#[test]
fn the_pipelines_encoding_serves_where_the_build_is_silent_or_wrong() {
    let fixture = Fixture::empty();
    write_in(&fixture, "declared/A.java", SHIFT_JIS, JAPANESE);
    write_in(&fixture, "silent/B.java", WINDOWS_1251, "class B { void да() { да(); } }");
    write_in(&fixture, "wrong/C.java", WINDOWS_1251, "class C { void нет() { нет(); } }");
    fixture.commit(&format!("//- declared/pom.xml\n{}//- wrong/pom.xml\n{}", pom_with("SJIS"), pom_with("UTF-8")));
    fixture.update_with("[files]\nencoding = 'cp1251'");
    assert_eq!(callees(&fixture), ["表示", "да", "нет"]);
}

#[test]
fn a_change_of_lombok_settings_extracts_only_the_files_that_it_reaches() {
    let fixture = Fixture::indexed(
        "//- a/A.java\nclass A {}\n//- a/deep/B.java\nclass B {}\n//- b/C.java\nclass C {}\n\
         //- a/alone/D.java\nclass D {}\n//- a/alone/lombok.config\nconfig.stopBubbling = true\n",
    );
    for (files, parsed) in [
        ("//- a/lombok.config\nimport ../shared.config\n//- shared.config\nlombok.accessors.fluent = true", 2),
        ("//- shared.config\n# A comment\nlombok.accessors.fluent=true", 0),
        ("//- shared.config\nlombok.accessors.chain = true", 2),
        ("//- lombok.config\nlombok.accessors.chain = true", 1),
    ] {
        fixture.commit(files);
        assert_eq!(fixture.update(&[]).unwrap_or_default()[0], parsed, "{files}");
    }
    fixture.verify();
}
