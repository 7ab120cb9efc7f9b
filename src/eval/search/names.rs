//! Queries from the names and the messages in main code.

use itertools::Itertools;

use super::judgement::{Judgements, Target};
use super::{Task, Tasks};
use crate::facts::{fingerprint, is_local_class, last_segment};
use crate::java::lexer::{Class, Token, tokens};
use crate::search::{FileDocument, Record, words};

const LOG_LEVELS: [&str; 5] = ["trace", "debug", "info", "warn", "error"];
const VALUES: [&str; 5] = ["42", "orders-7", "10.0.3.17:9092", "true", "com.acme.Invoice"];
/// Of a message's fixed text. With fewer, nobody could tell where it is from.
const MIN_MESSAGE_WORDS: usize = 4;

pub fn tasks(files: &[FileDocument]) -> Tasks {
    let [mut names, mut types, mut constants, mut messages] = [(); 4].map(|()| Judgements::default());
    for ty in files.iter().filter(|file| !file.is_test).flat_map(|file| &file.types) {
        let own = &ty.own.record;
        for Record { id, source, .. } in ty.methods.iter().map(|it| &it.record) {
            for message in messages_in(source) {
                // With a line's end, it is pasted text.
                messages.add(message + "\n", Target::Id(*id));
            }
        }
        if is_local_class(&own.type_name) {
            continue;
        }
        types.add(own.name.to_string(), Target::Id(own.id));
        if !own.type_name.contains('$') && words::parts(&own.name).count() > 1 {
            names.add(as_words(&own.name), Target::File(own.path.to_string()));
        }
        for field in ty.fields.iter().map(|it| &it.record) {
            if field.name.len() > 2 && !field.name.contains(char::is_lowercase) {
                constants.add(field.name.to_string(), Target::Id(field.id));
            }
        }
        let top_level = last_segment(&own.type_name).split('$').next().unwrap_or_default();
        for method in ty.methods.iter().map(|it| &it.record).filter(|it| it.kind == "method") {
            names.add(method_query(top_level, &method.name), Target::Id(method.id));
        }
    }
    let tasks =
        [(Task::Names, names), (Task::TypeNames, types), (Task::ConstantNames, constants), (Task::Messages, messages)];
    tasks.map(|(task, judgements)| (task, judgements.finish(None))).into()
}

fn as_words(name: &str) -> String {
    words::parts(name).join(" ").to_lowercase()
}

/// The form depends on the name alone, so that all the methods of that name are right for it.
fn method_query(type_name: &str, name: &str) -> String {
    match fingerprint(name) % 5 {
        0 | 1 => name.into(),
        2 => as_words(name),
        3 => format!("{type_name}.{name}"),
        _ => format!("{type_name} {}", words::parts(name).last().unwrap_or(name).to_lowercase()),
    }
}

/// The first arguments of exceptions and of log calls that start with a string.
fn messages_in(source: &str) -> Vec<String> {
    let tokens = tokens(source).filter(|token| token.class != Class::Comment).collect_vec();
    let mut messages = Vec::new();
    for (at, [callee, open, first]) in tokens.array_windows().enumerate() {
        let takes_message = callee.text.ends_with("Exception") || LOG_LEVELS.contains(&callee.text);
        if takes_message && open.text == "(" && first.text.starts_with('"') {
            messages.extend(filled_in(&tokens[at + 2..]));
        }
    }
    messages
}

/// What a concatenation gives, up to the end of its argument.
fn filled_in(tokens: &[Token]) -> Option<String> {
    let mut values = VALUES.iter().cycle().skip(tokens[0].text.len());
    let mut message = String::new();
    let mut fixed_words = 0;
    let mut depth = 0;
    let mut starts_operand = true;
    for token in tokens {
        if starts_operand && token.text.starts_with('"') {
            let text = token.text[1..].strip_suffix('"')?.replace("\\\"", "\"").replace("\\n", " ");
            fixed_words += words::plain_runs(&text).count();
            for (position, piece) in text.split("{}").enumerate() {
                message += if position > 0 { values.next()? } else { "" };
                message += piece;
            }
        } else if starts_operand {
            message += values.next()?;
        }
        match token.text {
            ")" | "," if depth == 0 => break,
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        starts_operand = depth == 0 && token.text == "+";
    }
    (fixed_words >= MIN_MESSAGE_WORDS).then_some(message)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_has_its_variable_parts_filled_in() {
        let source =
            r#"log.warn("Lost {} of the parts", n); throw new IOException("No way to " + f("a", b + c) + " now", e);"#;
        assert_eq!(super::messages_in(source), ["Lost 10.0.3.17:9092 of the parts", "No way to 10.0.3.17:9092 now"]);
    }
}
