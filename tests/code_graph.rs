//! `show`, `uses`, `implementations` and `path`, and what `callers` adds to the calls that name a method.

use crate::support::{Fixture, assert_has};

pub const STORE: &str = r#"
//- src/main/java/shop/Store.java
package shop;
import java.util.*;
/** Keeps things.
 *
 * At length. */
public interface Store<T> extends Iterable<T> {
    String SIZE_KEY = "store." + "size";
    void put(T thing);
    @Deprecated default void putAll(@SuppressWarnings("x") List<T> things) { things.forEach(this::put); }
}
//- src/main/java/shop/Disk.java
package shop;
public class Disk {
    protected int used;
    private int hidden;
    public Disk() { System.getProperty(Store.SIZE_KEY); }
    public void put(String thing) { used++; }
    public int getUsed() { return used; }
}
//- src/main/java/shop/DiskStore.java
package shop;
public abstract class DiskStore extends Disk implements Store<String> {
    public record Entry(String key) {}
}
//- src/main/java/shop/Till.java
package shop;
public class Till {
    void sell(Store<String> store) {
        new Thread(new Runnable() {
            public void run() { store.put("sold"); }
        }).start();
    }
    void audit(Disk disk, DiskStore.Entry entry) { disk.put(entry.key()); }
    void stale(Disk disk) { disk.put(1); }
}
//- src/a-test/java/shop/FakeStore.java
package shop;
abstract class FakeStore extends DiskStore {
    public void put(String thing) { super.put(thing); }
}
//- src/main/kotlin/shop/Report.kt
package shop
// put is not called here
fun report(disk: Disk) = "${disk.used}"
fun fill(disk: Disk) = disk.put("x")
"#;

fn transcript(fixture: &Fixture, commands: &[&[&str]]) -> String {
    let mut text = String::new();
    for command in commands {
        let output = fixture.command(command).output().unwrap();
        text += &format!("$ dendra {}\n", command.join(" "));
        text += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    }
    text
}

#[test]
fn the_graph_commands() {
    let commands: &[&[&str]] = &[
        &["show", "Store"],
        &["show", "DiskStore"],
        &["show", "Entry"],
        &["show", "Entry.key()"],
        &["show", "DiskStore.SIZE_KEY"],
        &["show", "FakeStore.put"],
        &["show", "Runnable"],
        &["uses", "Disk"],
        &["uses", "Disk.used", "--kind", "write"],
        &["uses", "Disk.used", "--kind", "wrote"],
        &["uses", "Entry.key"],
        &["uses", "java.lang.Deprecated"],
        &["uses", "DiskStore", "--tests", "exclude"],
        &["uses", "Store", "--limit", "1"],
        &["uses", "Stoer"],
        &["uses", "Store.SIZE_KYE"],
        &["implementations", "Iterable"],
        &["implementations", "Store.put"],
        &["implementations", "Runnable.run"],
        &["implementations", "Disk.used"],
        &["callers", "Store.put"],
        &["callers", "Disk.put"],
        &["callers", "Disk.put", "--limit", "2", "--tests", "exclude"],
        &["callers", "new Disk"],
        &["callers", "Disk.getUsed"],
        &["path", "Till.sell", "Disk.used"],
        &["path", "Disk", "System.getProperty"],
        &["path", "Disk", "Till"],
    ];
    insta::assert_snapshot!(transcript(&Fixture::indexed(STORE), commands));
}

#[test]
fn symbols_are_named_the_way_people_paste_them() {
    let fixture = Fixture::indexed(STORE);
    for (pasted, name, line) in [
        ("import shop.DiskStore.Entry;", "Entry", 3),
        ("import static shop.Store.SIZE_KEY;", "SIZE_KEY", 7),
        ("shop/DiskStore$Entry", "Entry", 3),
        ("\u{FEFF}`Store<List<String>>`\r\n", "Store", 6),
        ("Disk.class", "Disk", 2),
        ("Disk.java", "Disk", 2),
        ("public abstract class DiskStore extends Disk {", "DiskStore", 2),
        ("{@link Disk#used}", "used", 3),
        ("hidden", "hidden", 4),
        ("Disk.java:4", "hidden", 4),
        ("Disk.java:6", "put", 6),
        ("public int getUsed() {", "getUsed", 7),
        ("\tat shop.Till$1.run(Till.java:5)", "run", 5),
        ("at app//shop.Store.lambda$putAll$0(Store.java:9) ~[shop.jar:?]", "putAll", 9),
        ("shop.Disk.<init>(Disk.java:5)", "Disk", 5),
        ("at shop.Disk$$SpringCGLIB$$0.put(<generated>)", "put", 6),
        // The trace is of an older version.
        ("at shop.Till.audit(Till.java:3)", "audit", 8),
    ] {
        let symbol = &fixture.json(&["show", pasted])["symbol"];
        assert_eq!((&symbol["name"], &symbol["start_line"]), (&name.into(), &line.into()), "{pasted}");
    }
}

#[test]
fn files_in_other_languages_are_listed_and_follow_commits() {
    let fixture = Fixture::indexed(STORE);
    assert_has(&fixture.ok(&["status"]), &["5 files", "Not parsed 1 Kotlin file"]);
    fixture.git(&["rm", "-q", "src/main/kotlin/shop/Report.kt"]);
    fixture.commit("//- z/src/test/groovy/a/Spec.groovy\npackage a\nimport shop.Till\nclass Spec { }");
    fixture.update(&[]);
    assert_eq!(
        fixture.sql("SELECT language, package, module, is_test, names FROM other_files"),
        ["Groovy|a|z|true|[Spec, Till, a, class, import, package, shop]"]
    );
    assert_eq!(fixture.json(&["uses", "Till"])["mentions"][0]["line"], 2);
    fixture.verify();
}
