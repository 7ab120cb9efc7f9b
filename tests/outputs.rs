//! The generated sources and the classes that a build has left on disk.

use std::fs;
use std::process::Command;

use crate::support::{Fixture, assert_has, succeeded};

const MAVEN: &str = "//- .gitignore\ntarget\nbuild\n\
    //- core/pom.xml\n<project><groupId>g</groupId><artifactId>core</artifactId></project>\n\
    //- other/pom.xml\n<project><groupId>g</groupId><artifactId>other</artifactId></project>\n\
    //- app/pom.xml\n<project><groupId>g</groupId><artifactId>app</artifactId><dependencies>\
    <dependency><groupId>g</groupId><artifactId>core</artifactId></dependency></dependencies></project>\n";
const MESSAGE: &str = "core/target/generated-sources/protobuf/java/p/Msg.java";

fn message(comment: &str, param: &str) -> String {
    format!(
        "/* {comment} */ package p; import java.util.*; public class Msg {{ public static Builder builder() {{ return null; }}\n\
         public static class Builder {{ public List<String> names({param} n) {{ return null; }} }} }}"
    )
}

fn user(folder: &str, name: &str, code: &str) -> String {
    format!("//- {folder}/java/p/{name}.java\npackage p; class {name} {{ void f() {{ {code}; }} }}\n")
}

/// Compiles one class of the package `p`. With the ending `.scal`, it says that it came from another language.
fn compile(fixture: &Fixture, into: &str, name: &str, members: &str, ending: &str) {
    let source =
        fixture.file(&format!("sources/{name}.java"), format!("package p; public class {name} {{ {members} }}"));
    let mut javac = Command::new("javac");
    javac.arg("-sourcepath").arg(fixture.path("sources")).arg("-d").arg(fixture.repo.join(into)).arg(source);
    succeeded(javac.output().unwrap());
    let class = fixture.repo.join(into).join(format!("p/{name}.class"));
    let mut bytes = fs::read(&class).unwrap();
    let at = bytes.windows(5).position(|window| window == b".java").unwrap();
    bytes[at..at + 5].copy_from_slice(ending.as_bytes());
    fs::write(class, bytes).unwrap();
}

#[test]
fn generated_sources_serve_their_module_and_those_that_depend_on_it() {
    let call = "Msg.builder().names(1).get(0).trim()";
    let users = ["app/src/main", "core/src/main", "other/src/main"].map(|folder| user(folder, "Use", call)).concat();
    let fixture = Fixture::indexed(&format!("{MAVEN}{users}{}", user("core/src/main", "Alone", "f()")));
    fixture.write(MESSAGE, message("Monday", "int"));
    assert_eq!(fixture.update(&[]).unwrap()[1], 3);
    assert_eq!(fixture.targets("names"), ["p.Msg$Builder(int)", "p.Msg$Builder(int)", "missing type Msg"]);
    assert_eq!(fixture.targets("trim")[0], "java.lang.String()");
    assert_eq!(fixture.value("SELECT count(target_id) FROM calls WHERE callee = 'names'"), "0");
    assert_eq!(fixture.update(&[]), None);

    fixture.write(MESSAGE, message("Tuesday", "int"));
    assert_eq!(fixture.update(&[]).unwrap_or_default(), [0, 0, 0]);
    fixture.write(MESSAGE, message("Tuesday", "long"));
    fixture.update(&[]);
    assert_eq!(fixture.targets("names")[0], "p.Msg$Builder(long)");
    fixture.verify();

    fixture.commit(&format!("//- other/src/main/java/p/Msg.java\n{}", message("indexed", "double")));
    fixture.update(&[]);
    assert_eq!(fixture.targets("names")[0], "p.Msg$Builder(double)");
    fixture.git(&["revert", "--no-edit", "HEAD"]);
    fixture.update_with("[resolution]\nbuild_outputs = false");
    assert_eq!(fixture.targets("names")[0], "missing type Msg");
    fixture.update_with("");
    assert_eq!(fixture.targets("names")[0], "p.Msg$Builder(long)");
    fs::remove_dir_all(fixture.repo.join("core/target")).unwrap();
    fixture.update(&[]);
    assert_eq!(fixture.targets("names")[0], "missing type Msg");
    fixture.verify();
}

#[test]
fn what_was_generated_for_tests_is_seen_only_by_tests() {
    for (build_file, generated) in [
        ("pom.xml\n<project/>", "target/generated-test-sources/test-annotations"),
        ("build.gradle\n", "build/generated/sources/annotationProcessor/java/test"),
    ] {
        let users = ["src/main", "src/test"].map(|folder| user(folder, "Use", "Msg.builder()")).concat();
        let fixture = Fixture::with(&format!("//- .gitignore\ntarget\nbuild\n{users}//- {build_file}"));
        fixture.write(format!("{generated}/p/Msg.java"), message("", "int"));
        fixture.update(&[]);
        assert_eq!(fixture.targets("builder"), ["missing type Msg", "p.Msg()"], "{generated}");
    }
}

#[test]
fn classes_of_other_languages_are_used_and_stale_java_classes_are_not() {
    let fixture = Fixture::with(&format!(
        "{MAVEN}{}//- core/src/main/java/p/Old.java\npackage p; public class Old {{ public static void old() {{}} }}",
        user("app/src/main", "Use", "Old.old(); Foreign.make().names(1)")
    ));
    let foreign = |body: &str| format!("public static Msg.Builder make() {{ {body} return null; }}");
    fixture.write(MESSAGE, message("", "int"));
    fixture.file("sources/p/Msg.java", message("", "int"));
    let build = |body: &str| {
        compile(&fixture, "core/target/classes", "Old", "public static void old() {}", ".java");
        compile(&fixture, "core/target/classes", "Foreign", &foreign(body), ".scal");
    };
    build("");
    fixture.update(&[]);
    assert_eq!([fixture.targets("old"), fixture.targets("names")], [["p.Old()"], ["p.Msg$Builder(int)"]]);

    build("System.gc();");
    assert_eq!(fixture.update(&[]).unwrap_or_default(), [0, 0, 0]);

    fixture.git(&["rm", "-q", "core/src/main/java/p/Old.java"]);
    fixture.commit("");
    fixture.update(&[]);
    assert_eq!(fixture.targets("old"), ["missing type Old"]);

    fixture.write("core/target/classes/p/Foreign.class", "cut short");
    fixture.update(&[]);
    assert_has(&fixture.ok(&["status"]), &["cannot read", "Foreign.class"]);
    fixture.verify();
}
