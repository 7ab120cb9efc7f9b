//! The classpaths that Maven and Gradle builds give their modules.
//!
//! The cases are in `builds/`. The jars in `maven.txt` are those of Maven 3.8's `dependency:build-classpath`, and
//! the jars in `gradle.txt` those of Gradle 9's `compileClasspath` and `testCompileClasspath`. In a case:
//!
//! - `{a:1 scope=test}` is a dependency on `org.x:a:1`, `[a:1]` are a project's coordinates and `(a:1)` a parent's.
//! - `//- cache a:1` starts the inside of a cached POM. Every version that a case names is cached, with its jars.
//! - `//- expected` lists modules with their classpaths. A `*` marks what only the tests see.

use std::path::Path;
use std::process::Stdio;

use dendra::project::Project;
use dendra::store::{Head, Store};
use itertools::Itertools;
use regex_lite::{Captures, Regex};

use crate::libraries::zip;
use crate::support::{Fixture, assert_has, split_files};

fn coordinates(artifact: &str, version: &str) -> String {
    let version = if version.is_empty() { String::new() } else { format!("<version>{version}</version>") };
    format!("<groupId>org.x</groupId><artifactId>{artifact}</artifactId>{version}")
}

fn expand(text: &str) -> String {
    let dependency = Regex::new(r"\{((?:\$\{\w+\}|[\w.])+):((?:\$\{[\w.]+\}|[^{}])*)\}").unwrap();
    let text = dependency.replace_all(text, |found: &Captures| {
        let mut words = found[2].split(' ');
        let id = coordinates(&found[1], words.next().unwrap());
        let fields = words.map(|word| word.split_once('=').unwrap()).map(|(tag, it)| format!("<{tag}>{it}</{tag}>"));
        format!("<dependency>{id}{}</dependency>", fields.collect::<String>())
    });
    let id = Regex::new(r"([\[(])([a-z]+):([\w.-]+)[\])]").unwrap();
    let text = id.replace_all(&text, |found: &Captures| {
        let model = if &found[1] == "[" { "<modelVersion>4.0.0</modelVersion>" } else { "" };
        model.to_owned() + &coordinates(&found[2], &found[3])
    });
    text.into()
}

fn cache_path(artifact: &str, version: &str, ending: &str) -> String {
    format!("home/.m2/repository/org/x/{artifact}/{version}/{artifact}-{version}{ending}")
}

fn cache(fixture: &Fixture, artifact: &str, version: &str, inside: &str) {
    let pom = format!("<project>{}{}</project>", coordinates(artifact, version), expand(inside));
    fixture.file(&cache_path(artifact, version, ".pom"), pom);
    for ending in [".jar", "-x.jar", "-tests.jar"] {
        zip(fixture, &cache_path(artifact, version, ending), []);
    }
}

/// Returns the fixture, indexed, and what the case expects.
fn set_up(case: &str) -> (Fixture, &str) {
    let fixture = Fixture::empty();
    let mut expected = "";
    for named in Regex::new(r"(?:\{|org\.x:)([\w.]+):(\d[\w.-]*)").unwrap().captures_iter(case) {
        cache(&fixture, &named[1], &named[2], "");
    }
    for (artifact, version) in ["a", "b", "c", "d", "e"].iter().cartesian_product(["1", "2"]) {
        cache(&fixture, artifact, version, "");
    }
    for (path, text) in split_files(case) {
        if let Some((artifact, version)) = path.strip_prefix("cache ").and_then(|id| id.split_once(':')) {
            cache(&fixture, artifact, version, text);
        } else if path == "expected" {
            expected = text.trim();
        } else if path.ends_with(".jar") {
            zip(&fixture, &format!("shop/{path}"), []);
        } else {
            fixture.write(path, if path.ends_with(".xml") { expand(text) } else { text.into() });
        }
    }
    fixture.commit("");
    fixture.update(&[]);
    (fixture, expected)
}

fn project(fixture: &Fixture) -> Project {
    let store = Store::new(&fixture.index, 0);
    store.project(&store.existing_manifest(&Head::default()).unwrap()).unwrap()
}

/// The modules, then the jars.
fn classpath(fixture: &Fixture, folder: &str, is_sorted: bool) -> String {
    let project = project(fixture);
    let module = &project.modules[&("shop".into(), folder.into())];
    let mark = |for_tests| if for_tests { "*" } else { "" };
    let mut jars = Vec::new();
    for used in &module.jars {
        let name = Path::new(&project.jars[used.jar as usize].path).file_stem().unwrap();
        jars.push(format!("{}{}", name.display(), mark(used.for_tests)));
    }
    if is_sorted {
        jars.sort();
    }
    module.modules.iter().map(|used| format!("{}{}", used.folder, mark(used.for_tests))).chain(jars).join(" ")
}

fn check(cases: &str, is_sorted: bool) {
    for case in cases.split("=== ").skip(1) {
        let (title, files) = case.split_once('\n').unwrap();
        let (fixture, expected) = set_up(files);
        for (folder, expected) in expected.lines().map(|line| line.split_once(": ").unwrap()) {
            assert_eq!(classpath(&fixture, folder, is_sorted), expected, "{title}: {folder}");
        }
        assert_eq!(project(&fixture).problems, [""; 0], "{title}");
    }
}

#[test]
fn maven_classpaths_are_mavens() {
    check(include_str!("builds/maven.txt"), false);
}

#[test]
fn builds_that_those_tools_do_not_settle_alone_have_classpaths_too() {
    check(include_str!("builds/other.txt"), false);
}

#[test]
fn gradle_classpaths_are_gradles() {
    check(include_str!("builds/gradle.txt"), true);
}

#[test]
fn a_version_that_lost_to_something_unseen_gives_way_to_the_jar_that_gradle_downloaded() {
    let (fixture, _) = set_up("//- build.gradle\ndependencies { api 'org.x:lib:1' }\n// org.x:lib:2 org.x:lib:3");
    std::fs::remove_file(fixture.path(&cache_path("lib", "1", ".jar"))).unwrap();
    fixture.update(&[]);
    assert_eq!(classpath(&fixture, "", true), "lib-2");

    std::fs::remove_file(fixture.path(&cache_path("lib", "1", ".pom"))).unwrap();
    fixture.update(&[]);
    assert_eq!(project(&fixture).absent, ["org.x:lib:1"]);
}

#[test]
fn a_pom_is_read_in_the_encoding_that_it_declares() {
    let (fixture, _) = set_up("//- pom.xml\n<project><dependencies>{a:1}</dependencies></project>");
    let pom = |encoding: &str, version: &str| {
        let dependency = expand(&format!("<dependencies>{{b:{version}}}</dependencies>"));
        format!("<?xml version='1.0' encoding='{encoding}'?><project><größe/>{dependency}</project>")
    };
    let in_utf16 = format!("\u{FEFF}{}", pom("UTF-16", "2")).encode_utf16().flat_map(u16::to_be_bytes).collect();
    let in_latin1 = encoding_rs::WINDOWS_1252.encode(&pom("ISO-8859-1", "1")).0.into_owned();
    for (bytes, expected) in [(in_latin1, "a-1 b-1"), (in_utf16, "a-1 b-2")] {
        fixture.file(&cache_path("a", "1", ".pom"), &bytes);
        fixture.write("own/pom.xml", &bytes);
        fixture.commit("");
        fixture.update(&[]);
        assert_eq!(classpath(&fixture, "", false), expected);
        assert_eq!(classpath(&fixture, "own/", false), expected["a-1 ".len()..]);
    }
}

#[test]
fn every_build_file_that_cannot_be_read_is_named() {
    let (fixture, _) = set_up(
        "//- pom.xml\n<project><dependencies>{a:1} {b:1 scope=system systemPath=/no/such.jar}</dependencies></project>\n\
         //- cache a:1\n<dependencies>\n\
         //- page/pom.xml\n<html/>\n\
         //- g/build.gradle\ndependencies {\n  api 'org.x:c:1'\n  api 'org.x:d:1\n}\n\
         //- g/settings.gradle.kts\n\ninclude(\"a\"\n\
         //- g/gradle/libs.versions.toml\n[versions]\nacme\u{A0}= '1'\n\
         //- g/gradle/more.versions.toml\n[libraries]\nacme = { module = 'a:b', version.ref = 'typo' }\n\
         //- lombok.config\nimport ../outside.config\n",
    );
    assert_has(
        &fixture.ok(&["status"]),
        &[
            "a-1.pom: ",
            "cannot read /no/such.jar",
            "page/pom.xml in shop: its root element is not <project>",
            "g/build.gradle in shop: a string is never closed at line 3",
            "g/settings.gradle.kts in shop: a bracket is never closed at line 2",
            "g/gradle/libs.versions.toml in shop",
            "refers to the version `typo`",
            "lombok.config in shop: line 1 imports ../outside.config",
        ],
    );
    assert_eq!(classpath(&fixture, "g/", true), "c-1");
}

#[test]
fn encodings_come_from_each_place_that_a_build_can_declare_them() {
    let compiler = |inside: &str| {
        format!("<plugins><plugin><artifactId>maven-compiler-plugin</artifactId>{inside}</plugin></plugins>")
    };
    let configured = "<configuration><encoding>${chosen}</encoding></configuration>";
    let managed = format!("<build><pluginManagement>{}</pluginManagement></build>", compiler(configured));
    let of_tests =
        compiler(&format!("<executions><execution><id>default-testCompile</id>{configured}</execution></executions>"));
    let (fixture, _) = set_up(&format!(
        "//- m/pom.xml\n<project>[top:1]<properties><chosen>GBK</chosen>\
           <project.build.sourceEncoding>Cp1251</project.build.sourceEncoding></properties></project>\n\
         //- m/plugin/pom.xml\n<project><parent>(top:1)</parent>[plugin:1]{managed}</project>\n\
         //- m/plugin/child/pom.xml\n<project><parent>(plugin:1)</parent>[child:1]\
           <properties><chosen>EUC_JP</chosen></properties></project>\n\
         //- m/tests/pom.xml\n<project><parent>(top:1)</parent>[tests:1]<build>{of_tests}</build></project>\n\
         //- m/orphan/pom.xml\n<project>[orphan:1]</project>\n\
         //- g/settings.gradle\ninclude 'plain', 'main', 'kotlin', 'plugged'\n\
         //- g/build.gradle\nsubprojects {{ tasks.withType(JavaCompile).configureEach {{\n options.encoding = 'GBK'\n}} }}\n\
           javadoc {{ options.encoding = 'Big5' }}\n\
         //- g/main/build.gradle\ncompileJava.options.encoding 'Big5'\n\
         //- g/kotlin/build.gradle.kts\nval name = \"MS932\"\ntasks.withType<JavaCompile> {{ options.encoding = name }}\n\
         //- h/build.gradle\nplugins {{ id 'our.java' }}\n\
         //- buildSrc/src/main/groovy/our.java.gradle\n[compileJava, compileTestJava]*.options*.encoding = 'KOI8-R'\n"
    ));
    let project = project(&fixture);
    for (folder, expected) in [
        ("m/", "windows-1251 windows-1251"),
        ("m/plugin/", "GBK GBK"),
        ("m/plugin/child/", "EUC-JP EUC-JP"),
        ("m/tests/", "windows-1251 GBK"),
        ("m/orphan/", "none none"),
        ("g/", "none none"),
        ("g/plain/", "GBK GBK"),
        ("g/main/", "Big5 GBK"),
        ("g/kotlin/", "Shift_JIS Shift_JIS"),
        ("h/", "KOI8-R KOI8-R"),
    ] {
        let of_set = |set| project.dialects.of_folder("shop", &format!("{folder}src/{set}/java/")).encoding.as_deref();
        assert_eq!(["main", "test"].map(|set| of_set(set).unwrap_or("none")).join(" "), expected, "{folder}");
    }
}

/// The most memory that a first run takes.
#[expect(clippy::zombie_processes, reason = "`wait4` waits for it")]
fn peak_memory(files: &str) -> libc::c_long {
    let fixture = Fixture::with(files);
    let run = fixture.command(&["index", "shop", "--json"]).stdout(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(run.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0);
    usage.ru_maxrss
}

#[test]
fn memory_does_not_grow_with_modules_times_managed_versions() {
    let builds = |modules: usize| {
        let managed = (0..modules).map(|it| format!("{{m{it}:${{project.version}}}}")).join("");
        let mut maven = format!(
            "//- maven/pom.xml\n<project>[top:1]\
             <dependencyManagement><dependencies>{managed}</dependencies></dependencyManagement></project>\n"
        );
        let constraints = (0..modules).map(|it| format!("api 'org.x:lib{it}:1'")).join("\n");
        let mut gradle =
            format!("//- g/build.gradle\nsubprojects {{ dependencies {{ constraints {{ {constraints} }} }} }}\n");
        for module in 0..modules {
            maven += &format!(
                "//- maven/m{module}/pom.xml\n<project><parent>(top:1)</parent><artifactId>m{module}</artifactId>\
                 <dependencies>{{m0:}}</dependencies></project>\n"
            );
            gradle += &format!("//- g/m{module}/build.gradle\ndependencies {{ api 'org.x:lib{module}' }}\n");
        }
        expand(&maven) + &gradle
    };
    assert!(peak_memory(&builds(1000)) < 3 * peak_memory(&builds(100)));
}
