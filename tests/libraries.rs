//! The JDK, jars, and the local Maven and Gradle caches.

use std::fs;
use std::io::Write;
use std::process::Command;

use crate::support::{Fixture, assert_has, split_files, succeeded};

const USER: &str =
    "//- src/main/java/User.java\nclass User { void f(lib.Box<String> box) { box.put(1).inner().get().trim(); } }\n";

fn boxes(param: &str) -> String {
    format!(
        "//- lib/Box.java\npackage lib; public class Box<T> extends base.Base {{ public Box<T> put({param} x) {{ return this; }}\n\
         public Inner inner() {{ return null; }} public class Inner {{ public Inner(int size) {{}} public T get() {{ return null; }} }} }}\n\
         //- base/Base.java\npackage base; public class Base {{ public void inherited() {{}} }}\n"
    )
}

/// Compiles the files, and puts the classes of one package in a jar.
fn jar(fixture: &Fixture, name: &str, package: &str, files: &str) -> String {
    let sources = split_files(files).map(|(path, text)| fixture.file(&format!("sources/{path}"), text));
    succeeded(Command::new("javac").arg("-d").arg(fixture.path("classes")).args(sources).output().unwrap());
    let classes = fs::read_dir(fixture.path("classes").join(package)).unwrap().map(|entry| entry.unwrap());
    zip(
        fixture,
        name,
        classes.map(|entry| (format!("{package}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap())),
    )
}

pub fn zip(fixture: &Fixture, name: &str, entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> String {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (path, bytes) in entries {
        archive.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    fixture.file(name, archive.finish().unwrap().into_inner())
}

#[test]
fn a_changed_jar_changes_the_calls_and_a_restored_one_does_not() {
    let fixture = Fixture::indexed(&format!(
        "{USER}//- src/main/java/B.java\nclass B {{ Object f(lib.Box<?> b) {{ return b.new Inner(1); }} }}"
    ));
    assert_has(&fixture.ok(&["status"]), &["lib (5 calls)", "--classpath"]);
    let library = jar(&fixture, "libs/lib.jar", "lib", &boxes("long"));
    jar(&fixture, "libs/base.jar", "base", &boxes("long"));
    fixture.update(&["--classpath", "libs/*"]);
    assert_eq!(
        [fixture.targets("put"), fixture.targets("trim"), fixture.targets("Inner")].concat(),
        ["lib.Box(long)", "java.lang.String()", "lib.Box$Inner(int)"]
    );

    fs::write(&library, fs::read(&library).unwrap()).unwrap();
    assert_eq!(fixture.update(&[]).unwrap_or_default(), [0, 0, 0]);
    jar(&fixture, "libs/lib.jar", "lib", &boxes("int"));
    fixture.fails(&["verify"], 1, &["a jar has changed"]);
    fixture.update(&[]);
    assert_eq!(fixture.targets("put"), ["lib.Box(int)"]);
    fixture.update(&["--classpath", "classes"]);
    assert_eq!(fixture.targets("put"), ["lib.Box(int)"]);
    fixture.verify();
    fixture.fails(&["index", "--classpath", "nowhere.jar"], 1, &["nowhere.jar does not exist"]);
}

#[test]
fn damaged_jars_leave_calls_unresolved_with_the_reason() {
    let fixture = Fixture::with(USER);
    let whole = fs::read(jar(&fixture, "whole.jar", "lib", &boxes("int"))).unwrap();
    fixture.update(&["--classpath", &fixture.file("cut.jar", &whole[..whole.len() / 2])]);
    assert_has(&fixture.ok(&["status"]), &["cannot read", "cut.jar"]);
    assert_eq!(fixture.targets("put"), ["missing type lib.Box"]);
    let class = fs::read(fixture.path("classes/lib/Box.class")).unwrap();
    fixture.update(&[
        "--classpath",
        &zip(&fixture, "bad.jar", [("lib/Box.class".into(), class[..class.len() / 2].to_vec())]),
    ]);
    assert_has(&fixture.targets("put")[0], &["damaged class lib.Box in bad.jar"]);
}

#[test]
fn maven_dependencies_come_from_the_local_repository() {
    let dependency = |name: &str, rest: &str| {
        format!("<dependency><groupId>org.x</groupId><artifactId>{name}</artifactId>{rest}</dependency>")
    };
    let managed =
        |inner: String| format!("<dependencyManagement><dependencies>{inner}</dependencies></dependencyManagement>");
    let parent = format!(
        "\u{FEFF}<?xml version='1.0'?><project xmlns='http://maven.apache.org/POM/4.0.0'><groupId>g</groupId><artifactId>parent</artifactId>\
         <properties><bom.version>7</bom.version></properties>{}</project>",
        managed(dependency("bom", "<version>${bom.version}</version><type>pom</type><scope>import</scope>"))
    );
    let child = |scope: &str| {
        let parent = "<parent><groupId>g</groupId><artifactId>parent</artifactId></parent>";
        format!(
            "//- app/pom.xml\n<project>{parent}<artifactId>app</artifactId><dependencies>{}</dependencies></project>\n",
            dependency("lib", scope)
        )
    };
    let user = USER.replace("src/", "app/src/").replace("box.put", "box.inherited(); box.put");
    let fixture = Fixture::indexed(&format!("{user}{}//- pom.xml\n{parent}//- broken/pom.xml\n<project>", child("")));
    assert_has(&fixture.ok(&["status"]), &["lack 1 of the declared", "broken/pom.xml"]);

    let cached = |name: &str, version: &str, extension: &str| {
        format!("home/.m2/repository/org/x/{name}/{version}/{name}-{version}.{extension}")
    };
    fixture.file(
        &cached("bom", "7", "pom"),
        format!("<project>{}</project>", managed(dependency("lib", "<version>2</version>"))),
    );
    fixture.file(
        &cached("lib", "2", "pom"),
        format!("<project><dependencies>{}</dependencies></project>", dependency("base", "<version>1</version>")),
    );
    jar(&fixture, &cached("lib", "3", "jar"), "lib", &boxes("long"));
    jar(&fixture, &cached("lib", "2", "jar"), "lib", &boxes("int"));
    jar(&fixture, &cached("base", "1", "jar"), "base", &boxes("int"));
    fixture.update(&[]);
    assert_eq!([fixture.targets("put"), fixture.targets("inherited")].concat(), ["lib.Box(int)", "base.Base()"]);
    for (declaration, expected) in
        [("<version>3</version>", "missing type base.Base"), ("<scope>test</scope>", "missing type lib.Box")]
    {
        fixture.commit(&child(declaration));
        fixture.update(&[]);
        assert_eq!(fixture.targets("inherited"), [expected]);
        fixture.verify();
    }
}

#[test]
fn gradle_dependencies_come_from_its_cache_in_each_notation() {
    let fixture = Fixture::with(&USER.replace("src/", "app/src/"));
    let cached = |name: &str, version: &str| {
        format!("home/.gradle/caches/modules-2/files-2.1/org.x/{name}/{version}/abc123/{name}-{version}.jar")
    };
    jar(&fixture, &cached("the-lib", "3"), "lib", &boxes("Object"));
    jar(&fixture, &cached("the-lib", "2"), "lib", &boxes("int"));
    for files in [
        "//- app/build.gradle\ndependencies {\n  implementation 'org.x:the-lib:2'\n}",
        "//- app/build.gradle\ndependencies { compileOnly group: 'org.x', name: 'the-lib', version: '2' }",
        "//- app/build.gradle.kts\ndependencies {\r\n  api(\"org.x:the-lib:${libVersion}\") { }\r\n}\n//- gradle.properties\nlibVersion=2\r\n",
        "//- app/build.gradle\ndependencies { api libs.the.lib }\n//- gradle/libs.versions.toml\n[versions]\nv = '2'\n[libraries]\nthe-lib = { module = 'org.x:the-lib', version.ref = 'v' }",
        "//- build.gradle\nproject(':app') {\n dependencies {\n api libs.it\n }\n}\n//- gradle/deps.gradle\nversions += [ it: \"2\" ]\nlibs += [ it: \"org.x:the-lib:$versions.it\" ]",
    ] {
        fixture.git(&["rm", "-rq", "--ignore-unmatch", "*gradle*"]);
        fixture.commit(files);
        fixture.update(&[]);
        assert_eq!(fixture.sql("SELECT receiver_type FROM calls WHERE callee = 'inner'"), ["lib.Box"], "{files}");
        assert_eq!(fixture.targets("put"), ["lib.Box(int)"], "{files}");
    }
}

#[test]
fn a_java_8_layout_serves_as_the_jdk_and_a_wrong_folder_is_refused() {
    let fixture = Fixture::with(
        "//- A.java\nclass A { void f(lib.Box<A> box) { g(\"\"); \"\".trim(); box.inner(); } void g(String s) {} }",
    );
    fixture.fails(&["index", "shop", "--jdk", "shop"], 1, &["is not a JDK"]);
    jar(&fixture, "jdk8/jre/lib/rt.jar", "lib", &boxes("int"));
    fixture.update(&["--jdk", "jdk8"]);
    assert_eq!(
        [fixture.targets("inner"), fixture.targets("trim"), fixture.targets("g")].concat(),
        ["lib.Box()", "missing type java.lang.String", "A(java.lang.String)"]
    );
    fixture.update(&["--jdk", ""]);
    assert_eq!(fixture.targets("trim"), ["java.lang.String()"]);
}

#[test]
fn an_index_keeps_its_jdk_and_caches_in_a_schedulers_bare_environment() {
    let mut fixture = Fixture::with(&format!(
        "{USER}//- build.gradle\ndependencies {{ api 'org.x:base:1' }}\n\
         //- src/main/java/B.java\nclass B {{ void g(base.Base b) {{ b.inherited(); }} }}"
    ));
    jar(&fixture, "jdk8/jre/lib/rt.jar", "lib", &boxes("int"));
    jar(&fixture, "gradle/caches/modules-2/files-2.1/org.x/base/1/abc/base-1.jar", "base", &boxes("int"));
    let folder = |name: &str| fixture.path(name).display().to_string();
    fixture.variables = vec![("JAVA_HOME", folder("jdk8")), ("GRADLE_USER_HOME", folder("gradle"))];
    fixture.update(&[]);
    fixture.variables = vec![("JAVA_HOME", String::new()), ("PATH", "/nowhere".into())];
    assert_eq!(fixture.update(&[]), None);
    fixture.update(&["--rebuild"]);
    assert_eq!([fixture.targets("put"), fixture.targets("inherited")], [["lib.Box(int)"], ["base.Base()"]]);
    fixture.verify();

    fs::remove_dir_all(fixture.path("jdk8")).unwrap();
    fixture.fails(&["index"], 0, &["jdk8 is gone"]);
}
