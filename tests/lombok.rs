//! Lombok's members. The targets in `tests/resolution/lombok*.txt` are those that javac chooses with the real Lombok.

use std::fmt::Write;

use serde_json::json;

use crate::resolution::check;
use crate::support::{Fixture, assert_has};

#[test]
fn the_common_annotations() {
    check(include_str!("resolution/lombok.txt"));
}

#[test]
fn accessors() {
    check(include_str!("resolution/lombok-accessors.txt"));
}

#[test]
fn constructors_modifiers_and_generated_fields() {
    check(include_str!("resolution/lombok-classes.txt"));
}

#[test]
fn builders() {
    let fixture = check(include_str!("resolution/lombok-builders.txt"));
    assert_eq!(
        fixture.sql("SELECT path, line FROM calls WHERE kind = 'implicit_super' AND target_type IS NULL"),
        [""; 0]
    );
}

#[test]
fn delegates_extension_methods_and_helpers() {
    check(include_str!("resolution/lombok-delegates.txt"));
}

#[test]
fn annotations_of_recent_releases() {
    check(
        "//- a/A.java\npackage a; import lombok.*; import lombok.extern.java.Log;
        @Log(access = AccessLevel.PACKAGE) class A {
            @Locked void lock() { $lock.tryLock(); } //= tryLock Lock()
            @Locked.Read static void read() { $LOCK.readLock(); } //= readLock ReadWriteLock()
        }
        class B { void use() { A.log.info(\"\"); } } //= info Logger(String)",
    );
}

#[test]
fn a_missing_delegate_or_provider_is_named() {
    let fixture = check(
        "//- A.java\nimport lombok.experimental.*;
        class Till { @Delegate gone.Bell bell; void use() { ring(); } } //= ring ? missing type Bell
        @ExtensionMethod(gone.Texts.class) class A {
            void use(String text) { text.shout(); text.trim(); } //= shout ? missing type Texts; trim ~String()
        }
        class Loop { @Delegate Loop next; @Delegate Other other; public void own() {} }
        class Other { @Delegate Loop loop; void use() { own(); } } //= own Other()",
    );
    fixture.verify();
}

#[test]
fn a_generated_member_leads_to_its_field() {
    let fixture = Fixture::indexed(
        "//- A.java\nimport lombok.*; import lombok.experimental.*;
        @Data @With @Builder @Accessors(prefix = \"m\") class Bus {
            int mSeats; @Singular java.util.List<String> mStops; @lombok.experimental.Delegate Runnable mEngine;
        }
        record Stop(int number) { @Builder Stop {} }
        class A { void use(Bus bus) {
            bus.getSeats(); bus.setSeats(1); bus.withSeats(1); bus.run(); bus.toString();
            Bus.builder().seats(1).stop(\"\").clearStops(); Stop.builder().number(1);
        } }",
    );
    assert_eq!(
        fixture.sql("SELECT callee, target_field FROM calls WHERE target_field IS NOT NULL ORDER BY line, col"),
        [
            "getSeats|mSeats",
            "setSeats|mSeats",
            "withSeats|mSeats",
            "run|mEngine",
            "seats|mSeats",
            "stop|mStops",
            "clearStops|mStops",
            "number|number"
        ]
    );
    assert_eq!(fixture.value("SELECT count(target_id) FROM calls"), "0");
}

#[test]
fn field_names_are_constants_and_defaults_are_not() {
    let fixture = Fixture::indexed(
        "//- Row.java\n@lombok.Value @lombok.Builder @lombok.experimental.FieldNameConstants
        class Row { int fixed = 1; @lombok.Builder.Default int size = 2; }
        //- A.java\nclass A { static final String COLUMN = \"row.\" + Row.Fields.size; }",
    );
    assert_eq!(
        fixture.sql("SELECT name, constant FROM fields ORDER BY name"),
        ["COLUMN|row.size", "fixed|1", "size|NULL"]
    );
}

#[test]
fn delegated_methods_are_offered() {
    let fixture = Fixture::indexed("//- Till.java\nclass Till { @lombok.experimental.Delegate Runnable bell; }");
    let text = "class A { void use(Till till) { till.ru } }";
    let request = json!({ "path": "A.java", "line": 1, "col": text.find(" } }").unwrap() + 1, "text": text });
    assert_has(&fixture.with_input(&["complete", "--batch"], &format!("{request}\n")), &["\"run\"", "void run()"]);
}

#[test]
fn every_change_reaches_the_callers_in_other_files() {
    let fixture = Fixture::indexed(
        "//- a/Bell.java\npackage a; public interface Bell {}
        //- b/Bell.java\npackage b; public interface Bell { void ring(long times); }
        //- p/Quiet.java\npackage p; interface Quiet {}
        //- p/Texts.java\npackage p; class Texts {}
        //- p/Till.java\npackage p; import a.Bell; class Till { Bell bell; }
        //- p/Use.java\npackage p; @lombok.experimental.ExtensionMethod(Texts.class)
        class Use { void use(Till till) { till.ring(1); } }",
    );
    let till = |import: &str| {
        format!(
            "//- p/Till.java\npackage p; import {import};
            class Till {{ @lombok.Delegate(excludes = Quiet.class) Bell bell; @lombok.Setter int ring; }}"
        )
    };
    let none = "no accessible method ring in p.Till";
    for (change, expected) in [
        (till("a.Bell").as_str(), none),
        ("//- a/Bell.java\npackage a; public interface Bell { void ring(int times); }", "p.Till(int)"),
        (&till("b.Bell"), "p.Till(long)"),
        ("//- p/Quiet.java\npackage p; interface Quiet { void ring(long times); }", none),
        ("//- lombok.config\nlombok.accessors.fluent = true", "p.Till(int)"),
        (
            "//- p/Texts.java\npackage p; class Texts { public static void ring(Till t, int n) {} }",
            "p.Texts(p.Till,int)",
        ),
    ] {
        fixture.commit(change);
        fixture.update(&[]);
        assert_eq!(fixture.targets("ring"), [expected], "{change}");
        fixture.verify();
    }
}

#[test]
fn a_class_may_have_very_many_fields() {
    let mut fields = String::new();
    for number in 0..20_000 {
        write!(fields, "int f{number}; ").unwrap();
    }
    check(&format!(
        "//- A.java\n@lombok.Data @lombok.With @lombok.Builder @lombok.experimental.FieldNameConstants
        class A {{ {fields}
            void use() {{ builder().f19999(getF19999()); }} //= f19999 A$ABuilder(int); getF19999 A()
        }}"
    ));
}
