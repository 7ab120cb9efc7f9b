//! The `uses`, `fields` and `annotations` tables.

use std::process::Command;

use crate::support::{Fixture, succeeded};

const USES: &str = "SELECT line, kind, name, coalesce(target_type || coalesce('.' || target_field, ''), '?') FROM uses";

#[test]
fn every_written_name_of_a_type_or_a_field_has_a_row() {
    let fixture = Fixture::indexed(
        "//- p/Base.java\npackage p; public class Base { protected int size; public static final int MAX = 3; public class In {} }
//- p/Mode.java\npackage p; public enum Mode { ON }
//- q/A.java
package q;
import static p.Base.MAX;
import java.util.*;
class A<T> extends p.Base implements Cloneable {
    Map.Entry<T, int[]> entry;
    void f(Object o, int MAX, A<T> other) throws Error {
        size += MAX + other.entry.hashCode() + A.this.size;
        switch ((p.Mode) o) { case ON: other.new In(); }
        class Local { Local next; }
        if (o instanceof Local[] all && all.length > 0) { Runnable r = System.out::println; }
        try { gone.Thing.make(UNSEEN); } catch (RuntimeException e) { }
    }
}",
    );
    let expected = [
        "2|import|Base|p.Base",
        "2|import|MAX|p.Base.MAX",
        "4|extends|Base|p.Base",
        "4|implements|Cloneable|java.lang.Cloneable",
        "5|qualifier|Map|java.util.Map",
        "5|type|Entry|java.util.Map$Entry",
        "6|type|Object|java.lang.Object",
        "6|type|A|q.A",
        "6|throws|Error|java.lang.Error",
        "7|write|size|p.Base.size",
        "7|read|entry|q.A.entry",
        "7|qualifier|A|q.A",
        "7|read|size|p.Base.size",
        "8|cast|Mode|p.Mode",
        "8|read|ON|p.Mode.ON",
        "8|new|In|p.Base$In",
        "9|type|Local|q.A$1Local",
        "10|instanceof|Local|q.A$1Local",
        "10|type|Runnable|java.lang.Runnable",
        "10|qualifier|System|java.lang.System",
        "10|read|out|java.lang.System.out",
        "11|qualifier|Thing|gone.Thing",
        "11|read|UNSEEN|?",
        "11|catch|RuntimeException|java.lang.RuntimeException",
    ];
    assert_eq!(fixture.sql(&format!("{USES} WHERE path = 'q/A.java' ORDER BY line, col")), expected);
    let around = "SELECT DISTINCT line, u.type_name, m.name FROM uses u LEFT JOIN methods m USING (method_id)";
    assert_eq!(
        fixture.sql(&format!("{around} WHERE u.path = 'q/A.java' AND line IN (2, 5, 7, 9) ORDER BY line")),
        ["2|NULL|NULL", "5|q.A|NULL", "7|q.A|f", "9|q.A$1Local|f"]
    );
    assert_eq!(
        fixture.sql("SELECT unresolved FROM uses WHERE unresolved IS NOT NULL ORDER BY line, col"),
        ["missing type gone.Thing", "unknown name UNSEEN"]
    );
}

/// The JVM prints what javac folded.
#[test]
fn constants_have_the_values_that_javac_gives_them() {
    let constants = [
        ("int", "Integer.MAX_VALUE + 1"),
        ("int", "-7 / 2 + -7 % 2 + (1 << 33) + (-1 >>> 28) + ~0b101 + 017 + 0xFFFF_FFFF"),
        ("int", "Integer.MIN_VALUE / -1"),
        ("int", "(int) 1e20 + (byte) 300.7 + (char) -1"),
        ("long", "1L << 40 | 'a' ^ Long.MIN_VALUE >> 1"),
        ("long", "Other.DAY * 365"),
        ("byte", "(byte) 200"),
        ("short", "Short.MAX_VALUE"),
        ("char", "'a' + 1"),
        ("float", "1 / 3f + 16777217"),
        ("float", "Float.MIN_VALUE"),
        ("double", "1e7 + 0x1.8p1"),
        ("double", "1 / -0.0"),
        ("double", "0.001 * 0.5"),
        ("double", "5.5 % 2 + .1f"),
        ("double", "Double.MIN_VALUE"),
        ("boolean", "0.0 / 0 != 0.0 / 0 && !(1 >= 2) ^ false"),
        ("boolean", "\"a\" == \"a\""),
        ("String", "1 + 2 + \"a\" + 'b' + 1 + 2.0f + true + (char) 65"),
        ("String", "\"\" + (true ? 'a' : 0) + (true ? 1 : 2.0) + (false ? 'a' : 70000)"),
        ("String", "(String) \"tab\\101\\\\\\u00e9\\\"\" + Other.NAME + java.util.jar.JarFile.MANIFEST_NAME"),
        ("String", "\"\"\"\n      one \\\n        two\\s\n      \\\"end\"\"\" + \"\""),
    ];
    let fields = constants.iter().zip(0..).map(|((ty, value), n)| format!("static final {ty} C{n} = {value};\n"));
    let prints = (0..constants.len()).map(|n| format!("System.out.println((\"\" + C{n}).replace('\\n', '/'));"));
    let fixture = Fixture::indexed(&format!(
        "//- A.java\nclass A {{ {} public static void main(String[] args) {{ {} }} }}
         interface Other {{ long DAY = 24 * 3600 * 1000; String NAME = \"x\" + DAY; }}",
        fields.collect::<String>(),
        prints.collect::<String>()
    ));
    let java = Command::new("java")
        .args(["-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"])
        .arg(fixture.repo.join("A.java"))
        .output();
    let folded =
        fixture.sql("SELECT replace(constant, chr(10), '/') FROM fields WHERE type_name = 'A' ORDER BY name_line");
    assert_eq!(folded, succeeded(java.unwrap()).lines().collect::<Vec<_>>());
}

#[test]
fn what_is_not_constant_has_no_value_and_a_long_chain_has_one() {
    let chain = (0..5000).rev().map(|n| format!("int C{} = C{n} + 1; ", n + 1)).collect::<String>();
    let doubling = (0..40).map(|n| format!("String S{} = S{n} + S{n}; ", n + 1)).collect::<String>();
    let fixture = Fixture::indexed(&format!(
        "//- A.java\nclass A {{ static int plain = 1; final int own = 2, loop = A.loop + 1, zero = 1 / 0, other = this.own;
         static final Integer BOXED = 1; static final Object ANY = \"\"; static final int CALLED = \"\".length(); }}
         //- B.java\ninterface B {{ {chain} int C0 = 0; String S0 = \"x\"; {doubling} }}"
    ));
    assert_eq!(
        fixture.sql("SELECT name, constant FROM fields WHERE type_name = 'A' AND constant IS NOT NULL"),
        ["own|2"]
    );
    assert_eq!(
        fixture.sql("SELECT constant FROM fields WHERE name IN ('C5000', 'S40') ORDER BY name"),
        ["5000", "NULL"]
    );
}

#[test]
fn a_new_value_reaches_only_the_files_that_need_it() {
    let keys = |value: &str| format!("//- Keys.java\nclass Keys {{ static final String PORT = \"{value}\"; }}\n");
    let users = "//- Derived.java\nclass Derived { static final String MORE = Keys.PORT + \".max\"; }
//- Annotated.java\n@SuppressWarnings(Derived.MORE) class Annotated {}
//- Reader.java\nclass Reader { int read() { return Keys.PORT.length(); } }";
    let fixture = Fixture::indexed(&(keys("port") + users));
    fixture.commit(&keys("http.port"));
    assert_eq!(fixture.update(&[]).unwrap()[1], 3);
    assert_eq!(fixture.value("SELECT arguments ->> 'value' FROM annotations"), "http.port.max");
}

#[test]
fn annotations_say_what_they_are_on_and_fold_their_arguments() {
    let fixture = Fixture::indexed(
        r#"//- p/package-info.java
@Deprecated package p;
//- p/A.java
package p;
import static java.util.concurrent.TimeUnit.SECONDS;
import gone.Mapped;
@Mapped(value = {A.ROOT + "/a", "b"}, unit = SECONDS, type = java.util.Map.Entry.class, inner = @Tag(1 + 1), odd = Gone.X)
record A(@Tag int size) {
    static final String ROOT = "/root";
    @Tag(-1.5f) static int one, two;
    @Tag A { @Tag java.util.List<@Tag String> local; }
    @Unimported void m(@Tag(true) int p) {}
}
@interface Tag {}"#,
    );
    let expected = [
        r#"type|A|gone.Mapped|{"value":["/root/a","b"],"unit":"TimeUnit.SECONDS","type":"java.util.Map$Entry","inner":{"value":2,"@":"p.Tag"},"odd":"Gone.X"}"#,
        "record_component|size|p.Tag|{}",
        r#"field|one|p.Tag|{"value":-1.5}"#,
        r#"field|two|p.Tag|{"value":-1.5}"#,
        "constructor|A|p.Tag|{}",
        "variable|local|p.Tag|{}",
        "type_use|NULL|p.Tag|{}",
        "method|m|Unimported|{}",
        r#"parameter|p|p.Tag|{"value":true}"#,
        "package|p|java.lang.Deprecated|{}",
    ];
    assert_eq!(
        fixture.sql("SELECT kind, name, annotation, arguments FROM annotations ORDER BY path, line, col, name"),
        expected
    );
    assert_eq!(
        fixture.sql(
            "SELECT name, kind, type, modifiers, name_line, name_col FROM fields ORDER BY name_line, name_col LIMIT 2"
        ),
        ["size|record_component|int|[]|5|19", "ROOT|field|java.lang.String|[static, final]|6|25"]
    );
    assert_eq!(fixture.sql("SELECT name FROM types ORDER BY name"), ["p.A", "p.Tag"]);
}

#[test]
fn a_change_to_one_of_many_namesakes_resolves_only_its_own_users() {
    let module = |n: usize, member: &str| {
        format!(
            "//- m{n}/src/main/java/Util.java\nclass Util {{ static void run(int n) {{}} {member} }}\n\
             //- m{n}/src/main/java/Main.java\nclass Main {{ void go() {{ Util.run(1); }} }}\n"
        )
    };
    let fixture = Fixture::indexed(&(0..20).map(|n| module(n, "")).collect::<String>());
    fixture.commit(&module(3, "static void run(long n) {}"));
    assert_eq!(fixture.update(&[]).unwrap()[1], 2);
    fixture.commit(&module(20, ""));
    assert_eq!(fixture.update(&[]).unwrap()[1], 2);
    assert_eq!(fixture.json(&["uses", "m5/src/main/java/Util.java"])["total"], 1);
    fixture.verify();
}
