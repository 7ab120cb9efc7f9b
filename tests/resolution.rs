//! The rules of the language, as Java files in `tests/resolution`.
//!
//! A comment `//= name Type(parameters); ...` states where each call of that name on its line goes,
//! without packages. `? reason` stands for a call that must stay unresolved, and `~` marks a target that is
//! assumed. A file may hold several, each after a line `//- PATH`.

use std::process::Command;

use regex_lite::Regex;

use crate::support::{Fixture, split_files, succeeded};

pub fn check(files: &str) -> Fixture {
    let fixture = Fixture::indexed(files);
    let target = "coalesce(if(assumed, '~', '') || target_type || '(' || array_to_string(target_parameters, ',') || ')', '? ' || unresolved)";
    let rows = fixture.sql(&format!("SELECT path || ':' || line || ' ' || callee, {target} FROM calls"));
    let package = Regex::new(r"\b([a-z]\w*\.)+").unwrap();
    let mut mistakes = Vec::new();
    let mut checked = 0;
    for (path, text) in split_files(files) {
        let lines = text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("//= ")?.1)));
        for (number, (callee, expected)) in
            lines.flat_map(|(number, all)| all.split("; ").map(move |one| (number, one.split_once(' ').unwrap())))
        {
            let site = format!("{path}:{number} {callee}|");
            let found: Vec<_> =
                rows.iter().filter_map(|row| row.strip_prefix(&site)).map(|it| package.replace_all(it, "")).collect();
            if found.is_empty()
                || !found.iter().all(|it| it == expected || expected.starts_with('?') && it.starts_with(expected))
            {
                mistakes.push(format!("{site} expected {expected}, found {found:?}"));
            }
            checked += 1;
        }
    }
    assert!(mistakes.is_empty() && checked > 0, "{}", mistakes.join("\n"));
    fixture
}

/// For code that is meant to be valid: javac must accept it, and no call may be left unresolved.
fn check_valid(files: &str) {
    let fixture = check(files);
    assert_eq!(fixture.sql("SELECT path, line, callee, unresolved FROM calls WHERE unresolved IS NOT NULL"), [""; 0]);
    let sources = split_files(files).map(|(path, _)| fixture.repo.join(path));
    succeeded(
        Command::new("javac").args(["-nowarn", "-d"]).arg(fixture.path("classes")).args(sources).output().unwrap(),
    );
}

#[test]
fn scopes_imports_and_access() {
    check_valid(include_str!("resolution/scopes.txt"));
}

#[test]
fn overloads() {
    check_valid(include_str!("resolution/overloads.txt"));
}

#[test]
fn generics_lambdas_and_references() {
    check_valid(include_str!("resolution/inference.txt"));
}

#[test]
fn constants_cycles_of_imports_and_calls_that_are_not_written() {
    check_valid(include_str!("resolution/unwritten.txt"));
}

#[test]
fn very_many_overloads_are_told_apart_as_a_few_are() {
    let each = |text: &dyn Fn(usize) -> String| (0..60).map(text).collect::<String>();
    let nodes = each(&|n| format!("class T{n} extends Node {{}}\n"));
    let declared = each(&|n| format!("R visit(int depth, T{n} node); "));
    let implemented = each(&|n| format!("public String visit(int depth, T{n} node) {{ return null; }} "));
    let fixture = check(&format!(
        "//- V.java\nclass Node {{}} class Sub extends T7 {{}} class Other extends Node {{}} {nodes}
        interface V<R, X> {{ {declared} R visit(int depth, X other); R visit(int depth, Node node); }}
        class W implements V<String, Other> {{ {implemented}
            public String visit(int depth, Other other) {{ return null; }}
            public String visit(int depth, Node node) {{ return null; }}
            void use(V<String, Other> v, Node node) {{
                visit(1, new T30()); //= visit W(int,T30)
                visit(1, new Sub()); //= visit W(int,T7)
                visit(1, node); //= visit W(int,Node)
                v.visit(1, new Other()); //= visit V(int,Object)
                visit(1, \"\"); //= visit ? no applicable
            }}
        }}"
    ));
    assert_eq!(fixture.value("SELECT count(*), count(DISTINCT target_id) FROM overrides"), "62|62");
}

#[test]
fn patterns_and_other_recent_syntax() {
    check(include_str!("resolution/recent.txt"));
}

#[test]
fn what_is_unknown_is_never_guessed() {
    check(include_str!("resolution/unknown.txt"));
}

#[test]
fn modules_and_source_sets() {
    check(include_str!("resolution/modules.txt"));
}

#[test]
fn absurd_generics_exhaust_their_budget_and_no_other_method() {
    let doubling = (0..80).map(|n| format!("var v{} = pair(v{n}, v{n});", n + 1)).collect::<String>();
    let lefts = ".left()".repeat(80);
    let nested = "id(".repeat(1500) + "\"\"" + &")".repeat(1500);
    let lambdas = (0..40).map(|n| format!("pick(x{n} -> ")).collect::<String>() + "1" + &")".repeat(40);
    let chain = (0..600).map(|n| format!("class C{} extends C{n} {{}}\n", n + 1)).collect::<String>();
    check(&format!(
        "//- A.java\nimport java.util.function.*;\n{chain} class C0 {{ void far() {{}} }}
        interface N<Z> {{}} interface C<X> extends N<N<? super C<C<X>>>> {{}}
        class A<L, R> {{
            static <L, R> A<L, R> pair(L l, R r) {{ return null; }} L left() {{ return null; }}
            static <T> T id(T t) {{ return t; }}
            static <T> T pick(Function<String, T> f) {{ return null; }} static void pick(Runnable r) {{}}
            void take(N<? super C<Byte>> n) {{}} void take(Object o) {{}}
            void doubling() {{ var v0 = \"\"; {doubling} v80{lefts}.trim(); }} //= trim ? too complex
            void nested() {{ {nested}.length(); }} //= length ? too complex
            void expansive(C<Byte> c) {{ take(c); }} //= take ? too complex
            void tall(C600 c) {{ c.far(); }} //= far ? too complex
            void lambdas() {{ {lambdas}; }} //= pick A(Function)
            void sane() {{ id(\"\").length(); }} //= length String()
        }}"
    ));
}

#[test]
fn overrides_are_listed_through_generics_and_libraries() {
    let fixture = Fixture::indexed(
        "//- A.java\nabstract class Base<T> implements Comparable<Base<T>> { abstract void put(T t); private void own() {} static void s() {} }\n\
         class A extends Base<String> { void put(String s) {} void put(int i) {} void own() {} static void s() {}\n\
         public int compareTo(Base<String> o) { return 0; } public String toString() { return null; } }",
    );
    assert_eq!(
        fixture.sql("SELECT signature, target_type, target_id IS NOT NULL FROM overrides JOIN methods USING (method_id) ORDER BY 1"),
        ["compareTo(Base<String>)|java.lang.Comparable|false", "put(String)|Base|true", "toString()|java.lang.Object|false"]
    );
}
