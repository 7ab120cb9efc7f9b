use itertools::Itertools;

use super::*;
use crate::java::Extractor;

const CACHE: &str = "Item find(String key) {
    Item item = this.items.get(key);
    if (item == null) {
        item = new Item(key, 0xFF);
        items.put(key, item);
    }
    return item;
}";

const EVERYTHING: &str = r#"synchronized int[] all(List<String> names, int... rest) throws IOException {
    int total = 0, other;
    outer: for (int i = 0; i < rest.length; i++) {
        if (!names.isEmpty() && rest[i] > -1) continue outer; else { total += (rest[i] & 0xff) << 8; }
    }
    for (String name : names) { do { total--; } while (name instanceof Comparable<?> it && it != null); }
    try (var in = open("a long text", ',')) { assert in != null; } catch (java.io.IOException | Error e) { }
    finally { synchronized (this) { LIMIT.close(Map.class, String::valueOf, x -> all(null)); } }
    switch (total) { case 1: break; default: throw new IllegalStateException(""); }
    while (true) { run(new Runnable() { public void run() { super.run(); } }); }
    return total == 0 ? new int[(int) 1.5] : null;
}"#;

fn with_method<T>(source: &str, consume: impl FnOnce(&Spelled, &[Occurrence]) -> T) -> T {
    let read = |method: &crate::java::Method| {
        let method = Spelled::read(method.syntax);
        consume(&method, FeatureFinder::default().find(&method.structure))
    };
    Extractor::for_text().extract_member(source, read).unwrap()
}

fn features(source: &str) -> Vec<Feature> {
    with_method(source, |_, found| found.iter().map(|it| it.feature).sorted().dedup().collect())
}

/// Tag files and networks hold these hashes. If this fails, every stored one has silently changed its meaning.
#[test]
fn features_never_change() {
    let hashes = [CACHE, EVERYTHING].map(|source| crate::facts::fingerprint(&features(source)));
    assert_eq!(hashes, [5131087535667768976, 406038050805495888]);
}

#[test]
fn the_names_of_variables_and_the_layout_do_not_matter() {
    let rewritten = "Item lookUp(String id) { final Item found = (cache.get(id)); /* new */
        if (null == found) { found = new Item(id, 255); this.cache.put(id, found); } return found; }";
    assert_eq!(features(rewritten), features(CACHE));
    assert_ne!(features(&CACHE.replace("items.put(key, item)", "items.put(key, key)")), features(CACHE));
    assert_ne!(features(&CACHE.replace("==", "!=")), features(CACHE));
}

#[test]
fn a_highlight_shows_what_two_methods_share_and_where() {
    let other = features("void add(Key k) { Set s = all.get(k); if (s == null) { s = make(); all.put(k, s); } }");
    let (skeleton, lines) = with_method(CACHE, |method, found| {
        let highlight = Highlight::new(method, found.iter(), |it| f32::from(other.contains(&it)), 1.0);
        (highlight.skeleton(), highlight.lines())
    });
    let expected =
        "local = field.get(parameter);\nif (local == null) {\n    local = …;\n    field.put(parameter, local);\n}\n…";
    assert_eq!(skeleton, expected);
    assert_eq!(lines, [1, 2, 3, 4]);
}

#[test]
fn every_construct_can_be_written_back() {
    let skeleton =
        with_method(EVERYTHING, |method, found| Highlight::new(method, found.iter(), |_| 1.0, 1.0).skeleton());
    let words = skeleton.split_whitespace().join(" ");
    for expected in [
        "synchronized …(…) {",
        "continue; } else {",
        "& 0xff) << 8",
        "do {",
        "instanceof Comparable",
        r#"try (open("…", ","))"#,
        "catch (IOException) { } finally { synchronized (this) {",
        "LIMIT.close(Map.class, …::valueOf, … -> {",
        r#"default: { throw new IllegalStateException(""); }"#,
        "? new int[(int) 1.5] : null;",
    ] {
        assert!(words.contains(expected), "{expected} is not in\n{skeleton}");
    }
}

#[test]
fn a_long_chain_costs_no_stack_and_has_only_small_fragments() {
    let source = format!("int sum(int x) {{ if (x > 0) {{ x++; }} return x{}; }}", " + x".repeat(20_000));
    with_method(&source, |method, found| {
        assert_eq!(method.structure.fragments().len(), 1);
        assert!(found.len() < 30 * method.structure.len());
        assert!(Highlight::new(method, found.iter(), |_| 1.0, 1.0).skeleton().len() < 1000);
    });
}

#[test]
fn a_snippet_has_only_features_that_hold_whatever_its_variables_are() {
    let statements = "if (item == null) { item = make(); }";
    let (pasted, _) = snippet_features(statements);
    assert!(pasted.len() > 10);
    for method in [format!("void a(Item item) {{ {statements} }}"), format!("void b() {{ {statements} }}")] {
        let own = features(&method);
        assert!(pasted.iter().all(|feature| own.contains(feature)), "{method}");
    }
    assert!(!snippet_features(CACHE).0.is_empty());
    assert!(snippet_features("not java at all (").0.is_empty());
}
