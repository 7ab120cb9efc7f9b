//! `grep`.

use crate::support::Fixture;

const FILES: &str = "
//- src/main/java/shop/Cart.java
package shop;
import java.util.List;
/** 计算包裹的运费金额 */
class Cart {
\tstatic final int MAX_SIZE = 10; // The maxSize of a cart.
    int getSize() { return Math.min(MAX_SIZE, 20); }
}
//- src/main/java/shop/package-info.java
/** Carts, and their Größe. */
package shop;
//- src/main/kotlin/shop/Sizes.kt
fun Cart.isFull() = getSize() == MAX_SIZE
//- src/it/Broken.java
class Broken { int size( }
//- src/test/java/shop/CartTest.java
class CartTest { int size = new Cart().getSize(); }
//- notes.txt
MAX_SIZE is not indexed here.";

fn assert_equals_git(fixture: &Fixture) {
    let cases: [&[&str]; 9] = [
        &["MAX_SIZE"],
        &["-i", "max_?size"],
        &["-F", "getSize()"],
        &["运费"],
        &["Größe|^import"],
        &["[0-9]+\\)"],
        &["^package [a-z]+;$"],
        &["size[^x]*\\}"],
        &["a"],
    ];
    for case in cases {
        let theirs = fixture.git(&[&["grep", "-nE"], case, &["HEAD", "--", "*.java", "*.kt"]].concat());
        assert_eq!(
            fixture.ok(&[&["grep"], case].concat()).trim_end(),
            theirs.replace("HEAD:", "").trim_end(),
            "{case:?}"
        );
    }
}

#[test]
fn matches_equal_those_of_git_before_and_after_a_commit() {
    let fixture = Fixture::indexed(FILES);
    assert_equals_git(&fixture);
    fixture.git(&["rm", "-q", "src/it/Broken.java"]);
    let fields: String = (0..3000).map(|number| format!("    int size{number} = MAX_SIZE;\n\n")).collect();
    fixture.write("src/main/java/shop/Large.java", format!("class Large {{\n{fields}}}"));
    fixture.commit("//- src/main/java/shop/Box.java\npackage shop;\nclass Box { int size() { return MAX_SIZE; } }");
    fixture.update(&[]);
    assert_equals_git(&fixture);
}

#[test]
fn filters_and_columns() {
    let fixture = Fixture::indexed(FILES);
    let paths = |args: &[&str]| {
        let lines = fixture.ok(&[&["grep", "getSize"], args].concat());
        lines
            .lines()
            .map(|line| line.split(':').next().unwrap().rsplit('/').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(paths(&["--tests", "only"]), ["CartTest.java"]);
    assert_eq!(paths(&["--tests", "exclude", "--path", "shop/*.java"]), ["Cart.java"]);
    let found = &fixture.json(&["grep", "运费"])["results"][0];
    assert_eq!((&found["line"], &found["col"]), (&3.into(), &10.into()));
    fixture.fails(&["grep", "getSize("], 2, &["unclosed group", "fixed"]);
}

#[test]
fn the_indexed_version_is_searched_in_its_encoding_and_not_a_later_edit() {
    let fixture = Fixture::empty();
    let utf16: Vec<u8> = "\u{feff}class A {\r\n  int größe;\r\n}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fixture.write("A.java", utf16);
    fixture.update(&["--worktree"]);
    assert_eq!(fixture.ok(&["grep", "-i", "GRÖßE;$"]), "A.java:2:  int größe;\n");

    fixture.write("A.java", "class A { int other; }");
    assert_eq!(fixture.ok(&["grep", "other"]), "");
    fixture.update(&["--worktree"]);
    fixture.write("A.java", "class A { int third; }");
    fixture.fails(&["grep", "other"], 1, &["A.java changed", "dendra index"]);
}
