//! Where a new import goes.

use crate::java::lexer::tokens;

/// An offset in the text, and what to insert there. It keeps the imports in order if they are.
pub fn insertion(text: &str, dotted_name: &str) -> (usize, String) {
    let mut package_end = None;
    let mut imports = Vec::new();
    let mut rest = tokens(text);
    while let Some(keyword) = rest.next().filter(|token| matches!(token.text, "package" | "import" | ";")) {
        if keyword.text == ";" {
            continue;
        }
        let Some(end) = rest.find(|token| token.text == ";") else { break };
        if keyword.text == "package" {
            package_end = Some(end.end());
        } else {
            imports.push((text[keyword.end()..end.start].trim(), keyword.start..end.end()));
        }
    }
    let shared = |path: &str| path.split('.').zip(dotted_name.split('.')).take_while(|(a, b)| a == b).count();
    let most_shared = imports.iter().map(|(path, _)| shared(path)).max();
    let plain = imports.iter().filter(|(path, _)| !path.starts_with("static "));
    let group: Vec<_> = plain.filter(|(path, _)| Some(shared(path)) == most_shared).collect();

    let line = format!("import {dotted_name};");
    let later = group.iter().copied().find(|(path, _)| *path > dotted_name);
    match (later, group.last().copied().or(imports.last()), package_end) {
        (Some((_, later)), ..) => (later.start, line + "\n"),
        (None, Some((_, last)), _) => (last.end, format!("\n{line}")),
        (None, None, Some(end)) => (end, format!("\n\n{line}")),
        (None, None, None) => (0, line + "\n\n"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_import_joins_those_that_are_most_like_it() {
        let with_import = |text: &str| {
            let (offset, line) = super::insertion(text, "java.util.List");
            [&text[..offset], &line, &text[offset..]].concat()
        };
        assert_eq!(with_import("class A {}"), "import java.util.List;\n\nclass A {}");
        assert_eq!(
            with_import("/* c */ package p;\nclass A {}"),
            "/* c */ package p;\n\nimport java.util.List;\nclass A {}"
        );
        assert_eq!(
            with_import("import org.a.B;\n\nimport java.io.File;\nimport java.util.Map;\n"),
            "import org.a.B;\n\nimport java.io.File;\nimport java.util.List;\nimport java.util.Map;\n"
        );
    }
}
