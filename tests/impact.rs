//! `impact`: which tests a change selects, in which order, and the flags that run them.

use crate::server::client;
use crate::support::{Fixture, assert_has, split_files, succeeded};

/// In a path, `M` and `T` stand for the folders of the package `p` in the main code and in the tests.
fn expand(files: &str) -> String {
    let mut expanded = String::new();
    for (path, text) in split_files(files) {
        let path = path.replace("M/", "src/main/java/p/").replace("T/", "src/test/java/p/");
        let header = if path.ends_with(".java") { "package p; import org.junit.jupiter.api.*; " } else { "" };
        expanded += &format!("//- {path}\n{header}{text}");
    }
    expanded
}

fn test(name: &str, body: &str) -> String {
    format!("//- T/{name}.java\nclass {name} {{ @Test void t() throws Exception {{ {body} }} }}\n")
}

/// Each edit replaces a text in all the files, and is made to the work tree. It must select exactly these classes.
#[track_caller]
fn check(files: &str, edits: &[(&str, &str, &str)]) {
    let files = expand(&(files.to_owned() + &test("AloneTest", "Math.abs(0);")));
    let fixture = Fixture::indexed(&files);
    for &(from, to, expected) in edits {
        assert!(files.contains(from), "no file has `{from}`");
        for (path, text) in split_files(&files) {
            fixture.write(path, text.replace(from, to));
        }
        let mut selected = selected(&fixture, &[]);
        selected.sort();
        assert_eq!(selected.join(" "), expected, "`{from}` became `{to}`");
    }
}

fn selected(fixture: &Fixture, args: &[&str]) -> Vec<String> {
    let answer = fixture.json(&[&["impact"], args].concat());
    answer["tests"].as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap().replace("p.", "")).collect()
}

#[test]
fn constants_fields_and_initialisers_reach_their_users() {
    let main = "//- M/Limits.java
        class Limits { static final int RATE = 11, OTHER = 5;
        static final int TWICE = RATE * 2;
        static int[] sizes = {12}; }
        //- M/Size.java
        enum Size { SMALL(13), LARGE(2); final int n; Size(int n) { this.n = n; } }
        //- M/Box.java
        class Box {
        int width = 14; int height = width;
        static int unit() { return 15; } }\n";
    let tests = [
        test("TwiceTest", "assert Limits.TWICE > 0;"),
        test("SizesTest", "assert Limits.sizes.length > 0;"),
        test("EnumTest", "Size.values();"),
        test("BoxTest", "new Box();"),
        test("UnitTest", "Box.unit();"),
    ];
    check(
        &(main.to_owned() + &tests.concat()),
        &[
            ("RATE = 11", "RATE = 1", "TwiceTest"),
            ("{12}", "{1}", "SizesTest"),
            ("SMALL(13)", "SMALL(1)", "EnumTest"),
            ("SMALL(13), LARGE(2)", "LARGE(2), SMALL(13)", "EnumTest"),
            ("SMALL(13), ", "", "EnumTest"),
            ("width = 14", "width = 1", "BoxTest"),
            ("return 15;", "return 1;", "UnitTest"),
            ("return 15;", "/* Fifteen. */ return  15;", ""),
        ],
    );
}

#[test]
fn an_override_runs_only_in_tests_that_create_its_class() {
    let main = "//- M/Shape.java
        interface Shape { int area(); static int twice(Shape s) { return 2 * s.area(); } }
        //- M/Square.java
        class Square implements Shape { public int area() { return 11; } @Override public String toString() { return \"sq\"; } }
        //- M/Base.java
        class Base { public int area() { return 12; } }
        //- M/Disc.java
        class Disc extends Base implements Shape, AutoCloseable { public void close() { int closed; } }
        //- M/IsLow.java
        class IsLow extends org.hamcrest.TypeSafeMatcher<Integer> { protected boolean matchesSafely(Integer n) { return n < 13; } }\n";
    let tests = [
        test("SquareTest", "Shape.twice(new Square());"),
        test("DiscTest", "try (Disc d = new Disc()) { Shape.twice(d); }"),
        test("LowTest", "org.hamcrest.MatcherAssert.assertThat(1, new IsLow());"),
    ];
    check(
        &(main.to_owned() + &tests.concat()),
        &[
            ("return 11", "return 1", "SquareTest"),
            ("return 12", "return 1", "DiscTest"),
            ("2 * s", "3 * s", "DiscTest SquareTest"),
            ("int closed;", "", "DiscTest"),
            ("n < 13", "n > 13", "LowTest"),
            ("@Override public String toString() { return \"sq\"; }", "", "SquareTest"),
        ],
    );
}

#[test]
fn a_name_that_comes_to_mean_something_else_changes_its_users() {
    let main = "//- M/Clock.java
        import java.util.Date; class Clock { static Object now() { return new Date(0); } static int zero() { return 0; } }
        //- M/Text.java
        class Text { static int of(Object o) { return 1; } private static int of(long n) { return 2; } static int one() { return of(1); } }\n";
    let tests = [test("NowTest", "Clock.now();"), test("ZeroTest", "Clock.zero();"), test("OneTest", "Text.one();")];
    check(
        &(main.to_owned() + &tests.concat()),
        &[
            ("java.util.Date", "java.sql.Date", "NowTest"),
            ("private static int of(long n) { return 2; }", "", "OneTest"),
            ("class Text {", "class Text { static int of(int n) { return 3; }", "OneTest"),
        ],
    );
}

#[test]
fn reflection_reaches_what_is_named_registered_or_listed() {
    let main = "//- M/Plugin.java
        public class Plugin { public Plugin() { int made; } public void start() { int started; } public void stop() { int stopped; } }
        //- M/Codec.java
        public interface Codec { int id(); }
        //- M/Zip.java
        public class Zip implements Codec { public int id() { return 11; } }
        //- src/main/resources/META-INF/services/p.Codec
        p.Zip
        //- M/Bean.java
        public class Bean { public int getAge() { return 12; } int unused() { return 13; } }
        //- M/Orders.java
        @org.springframework.stereotype.Service class Orders { int count() { return 14; } }
        //- T/Guard.java
        class Guard implements org.junit.jupiter.api.extension.BeforeEachCallback { public void beforeEach(Object o) { int guarded; } }
        //- T/GuardedTest.java
        @org.junit.jupiter.api.extension.ExtendWith(Guard.class) class GuardedTest { @Test void t() { } }
        //- T/BootTest.java
        @org.springframework.boot.test.context.SpringBootTest class BootTest { @Test void t() { } }\n";
    let tests = [
        test("NameTest", "Class<?> c = Class.forName(\"p.Plugin\"); c.getMethod(\"start\").invoke(c.newInstance());"),
        test("ServiceTest", "for (Codec c : java.util.ServiceLoader.load(Codec.class)) c.id();"),
        test("JsonTest", "new com.fasterxml.jackson.databind.ObjectMapper().writeValueAsString(new Bean());"),
    ];
    check(
        &(main.to_owned() + &tests.concat()),
        &[
            ("int made;", "", "NameTest"),
            ("int started;", "", "NameTest"),
            ("int stopped;", "", ""),
            ("return 11", "return 1", "ServiceTest"),
            ("return 12", "return 1", "JsonTest"),
            ("return 13", "return 1", ""),
            ("return 14", "return 1", "BootTest"),
            ("int guarded;", "", "GuardedTest"),
        ],
    );
}

#[test]
fn configuration_and_templates_reach_the_classes_that_they_name() {
    let main = "//- M/Pool.java
        public class Pool { public void open() { int opened; } public void setSize(int n) { int sized; } void idle() { int unused; } }
        //- M/RetryPolicy.java
        public class RetryPolicy { public RetryPolicy() { int made; } }
        //- src/test/resources/beans/pool.xml
        <beans><bean class='p.Pool' init-method='open'/><x:retry-policy/></beans>
        //- M/Literal.java
        class Literal { static Literal of(int n) { int parsed; return null; } }
        //- src/main/javacc/Parser.jj
        Literal number() : {} { return Literal.of(1); }\n";
    let tests = [test("PoolTest", "String.valueOf(\"beans/pool.xml\");"), test("ParserTest", "new Parser().number();")];
    check(
        &(main.to_owned() + &tests.concat()),
        &[
            ("int opened;", "", "PoolTest"),
            ("int sized;", "", "PoolTest"),
            ("int made;", "", "PoolTest"),
            ("int unused;", "", ""),
            ("int parsed;", "", "ParserTest"),
        ],
    );
}

#[test]
fn names_that_are_put_together_or_given_to_the_jdk_or_to_native_code_are_followed() {
    let main = "//- M/Source.java
        public class Source { public void addListener() { int added; } public void removeListener() { int removed; } }
        //- M/Paths.java
        public abstract class Paths extends javax.xml.xpath.XPathFactory { public javax.xml.xpath.XPath newXPath() { return null; } }
        //- M/Socket.java
        class Socket { static native void poll(); static void ready() { int woken; } }
        //- src/main/c/socket.c
        void poll() { call(find(\"p/Socket\"), \"ready\"); }\n";
    let tests = [
        test("SourceTest", "Object s = new Source(); s.getClass().getMethod(\"add\" + s).invoke(s);"),
        test("PathsTest", "System.setProperty(\"factory\", Paths.class.getName());"),
        test("SocketTest", "Socket.poll();"),
    ];
    let edits = [
        ("int added;", "", "SourceTest"),
        ("int removed;", "", ""),
        ("return null;", "throw null;", "PathsTest"),
        ("int woken;", "", "SocketTest"),
    ];
    check(&(main.to_owned() + &tests.concat()), &edits);
}

#[test]
fn tests_are_found_as_their_runners_find_them() {
    let files = "//- M/Tax.java
        public class Tax { public static int rate() { return 11; } }
        //- M/Contract.java
        public abstract class Contract { @Test void rate() { Tax.rate(); } }
        //- T/HeirTest.java
        class HeirTest extends Contract { }
        //- T/Fast.java
        @Test @interface Fast { }
        //- T/Composed.java
        class Composed { @Fast void rate() { Tax.rate(); } }
        //- T/Ng.java
        @org.testng.annotations.Test public class Ng { public void rate() { Tax.rate(); } }
        //- T/Jqwik.java
        class Jqwik { @net.jqwik.api.Example void rate() { Tax.rate(); } }
        //- T/Old.java
        public class Old extends junit.framework.TestCase { public void testRate() { Tax.rate(); } }
        //- T/Outer.java
        class Outer { @Nested class Inner { @Test void rate() { Tax.rate(); } } }
        //- T/All.java
        @org.junit.runner.RunWith(org.junit.runners.Suite.class) @org.junit.runners.Suite.SuiteClasses(Old.class) public class All { }
        //- T/Helper.java
        class Helper { int rate() { return Tax.rate(); } }
        //- src/test/kotlin/p/Several.kt\npackage p\nclass TaxSpec { @Test fun rate() { Tax.rate() } }\n";
    check(files, &[("return 11", "return 1", "All Composed HeirTest Jqwik Ng Old Outer TaxSpec")]);
}

fn pom(name: &str, needs: &str) -> String {
    let dependency = |other| {
        format!("<dependency><groupId>p</groupId><artifactId>{other}</artifactId><version>1</version></dependency>")
    };
    let dependencies: String = needs.split_whitespace().map(dependency).collect();
    format!(
        "//- {name}/pom.xml\n<project><groupId>p</groupId><artifactId>{name}</artifactId><version>1</version>\
         <name>{name} module</name><dependencies>{dependencies}</dependencies></project>\n"
    )
}

#[test]
fn what_cannot_be_seen_through_selects_the_modules_that_depend_on_it() {
    let in_module = |module: &str, name, body| test(name, body).replace("//- ", &format!("//- {module}/"));
    let files = [
        pom("core", ""),
        pom("app", "core"),
        in_module("core", "CoreTest", ""),
        in_module("app", "AppTest", ""),
        in_module("app", "GuideTest", "new java.io.File(\"../GUIDE.md\");"),
        "//- core/M/Core.java\nclass Core { int whole; }
        //- core/src/main/resources/rates.txt\nmain resource
        //- core/src/test/resources/cases.txt\ntest resource
        //- app/src/main/kotlin/p/Tax.kt\npackage p\nclass Tax { fun kotlinRate() = 1 }
        //- gradle/wrapper/gradle-wrapper.properties\nwrapper
        //- README.md\nread me
        //- GUIDE.md\nguide text\n"
            .into(),
    ];
    check(
        &files.concat(),
        &[
            ("core module", "the core", "AppTest CoreTest GuideTest"),
            ("app module", "the app", "AppTest GuideTest"),
            ("main resource", "other", "AppTest CoreTest GuideTest"),
            ("test resource", "other", "CoreTest"),
            ("kotlinRate", "rate", "AppTest GuideTest"),
            ("int whole;", "int broken(;", "AppTest CoreTest GuideTest"),
            ("wrapper", "other", "AloneTest AppTest CoreTest GuideTest"),
            ("read me", "other", ""),
            ("guide text", "other", "GuideTest"),
        ],
    );
}

#[test]
fn a_change_to_what_the_build_runs_selects_every_test() {
    let files = "//- M/Names.java
        class Names { static String prefix() { return \"get\"; } static int other() { return 11; } }
        //- M/Generator.java
        public class Generator { public static void main(String[] args) { Names.prefix(); } }
        //- build.gradle\ntask generate(type: JavaExec) { mainClass = 'p.Generator' }\n";
    check(files, &[("\"get\"", "\"is\"", "AloneTest"), ("return 11", "return 1", "")]);
}

#[test]
fn a_moved_submodule_selects_the_tests_that_use_it() {
    let fixture = Fixture::with(&expand(&test("TaxTest", "Tax.rate();")));
    let library = Fixture::with(&expand("//- M/Tax.java\npublic class Tax { public static int rate() { return 1; } }"));
    fixture.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        library.repo.to_str().unwrap(),
        "vendored",
    ]);
    fixture.commit("");
    fixture.update(&[]);
    assert_eq!(selected(&fixture, &[]), [""; 0]);
    crate::support::commit(&fixture.repo.join("vendored"), "//- notes.txt\nmoved");
    assert_eq!(selected(&fixture, &[]), ["TaxTest"]);
    fixture.commit("");
    assert_eq!(selected(&fixture, &["HEAD~", "HEAD"]), ["TaxTest"]);
}

#[test]
fn any_two_versions_are_compared_and_the_index_stays_as_it_is() {
    let tax = |rate| expand(&format!("//- M/Tax.java\nclass Tax {{ static int rate() {{ return {rate}; }} }}\n"));
    let till = "//- M/Till.java\nclass Till { static int total() { return Tax.rate(); } }\n";
    let tests = [test("AShopTest", "Till.total();"), test("TaxTest", "Tax.rate();")].concat();
    let fixture = Fixture::indexed(&(tax(1) + &expand(&(tests + till))));
    let manifest = std::fs::read(fixture.index.join("manifest.json")).unwrap();
    fixture.commit(&tax(2));
    fixture.write("src/test/java/p/NewTest.java", "package p; class NewTest { @org.junit.Test public void t() { } }");

    assert_eq!(selected(&fixture, &["HEAD~", "HEAD"]), ["TaxTest", "AShopTest"]);
    assert_eq!(selected(&fixture, &["HEAD", "HEAD~"]), ["TaxTest", "AShopTest"]);
    assert_eq!(selected(&fixture, &["HEAD~"]), ["NewTest", "TaxTest", "AShopTest"]);
    assert_eq!(selected(&fixture, &[]), ["NewTest"]);
    assert_eq!(selected(&fixture, &["HEAD~", "HEAD", "--limit", "1"]), ["TaxTest"]);
    fixture.fails(
        &["impact", "HEAD~", "HEAD", "--limit", "1", "--format", "maven"],
        0,
        &["first 1 of 2", "the others may be affected too"],
    );
    assert_has(&fixture.ok(&["impact", "HEAD~", "HEAD"]), &["Tax#rate() ← Till#total() ← AShopTest#t()"]);
    assert_eq!(std::fs::read(fixture.index.join("manifest.json")).unwrap(), manifest);

    std::fs::remove_dir_all(&fixture.index).unwrap();
    let output = fixture.command(&["impact", "--format", "gradle"]).current_dir(&fixture.repo).output().unwrap();
    assert_eq!(succeeded(output), ":test --tests p.NewTest\n");
    assert!(!fixture.index.exists());
}

#[test]
fn a_filter_that_is_too_long_for_one_argument_is_left_out() {
    let name = |number| format!("{}{number}Test", "Long".repeat(50));
    let tests: String = (0..600).map(|number| test(&name(number), "")).collect();
    let fixture = Fixture::indexed(&expand(&tests));
    fixture.write("src/main/resources/rates.txt", "1");
    assert_eq!(fixture.ok(&["impact", "--format", "gradle"]), ":test\n");
    assert_eq!(
        fixture.ok(&["impact", "--format", "maven"]),
        "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -DskipITs\n"
    );
}

#[test]
fn maven_and_gradle_run_exactly_the_selected_tests() {
    let scratch = tempfile::tempdir().unwrap();
    succeeded(
        client("build_tools.py", &[env!("CARGO_BIN_EXE_dendra"), scratch.path().to_str().unwrap()]).output().unwrap(),
    );
}
