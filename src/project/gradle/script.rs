//! Cuts a Groovy or Kotlin script into statements and blocks, with no comments and no line breaks inside a statement.

const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub struct Statement {
    pub text: String,
    /// What the braces after it hold.
    pub body: Vec<Statement>,
}

pub struct Script {
    pub statements: Vec<Statement>,
    /// Why the rest of the script could not be read.
    pub problem: Option<String>,
}

/// A cause, and its offset.
type Mistake = (&'static str, usize);

pub fn parse(text: &str, is_kotlin: bool) -> Script {
    let mut reader = Reader { text, is_kotlin, at: 0 };
    if text.starts_with("#!") {
        reader.skip_line();
    }
    let mut statements = Vec::new();
    let problem = reader.block(&mut statements, 0).err().map(|(cause, offset)| {
        let line = text[..offset].matches('\n').count() + 1;
        format!("{cause} at line {line}")
    });
    Script { statements, problem }
}

struct Reader<'t> {
    text: &'t str,
    is_kotlin: bool,
    at: usize,
}

impl<'t> Reader<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn skip_line(&mut self) {
        self.at += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    /// Reads up to the closing brace, or to the end at depth 0.
    fn block(&mut self, statements: &mut Vec<Statement>, depth: usize) -> Result<(), Mistake> {
        let start = self.at;
        let mut text = String::new();
        loop {
            let at = self.at;
            let token = self.token(&text, depth)?;
            // A line that starts with a dot or a brace goes on with the statement before it.
            let goes_on = matches!(token, Some("." | "{")) && text.trim_start().is_empty();
            if goes_on && let Some(previous) = statements.pop_if(|previous| previous.body.is_empty()) {
                text = previous.text;
            }
            match token {
                Some("{") => {
                    let mut statement = Statement { text: text.trim().into(), body: Vec::new() };
                    let result = self.block(&mut statement.body, depth + 1);
                    statements.push(statement);
                    text.clear();
                    result?;
                }
                Some(opener @ ("(" | "[")) => self.brackets(opener, &mut text, depth + 1)?,
                Some("\n") if is_unfinished(&text) => text.push(' '),
                Some("\n" | ";") => finish(&mut text, statements),
                Some("}") if depth > 0 => break,
                None if depth == 0 => break,
                Some("}" | ")" | "]") => return Err(("a closing bracket matches nothing", at)),
                None => return Err(("a brace is never closed", start)),
                Some(other) => text.push_str(other),
            }
        }
        finish(&mut text, statements);
        Ok(())
    }

    /// Adds all that is inside to the statement, blocks included.
    fn brackets(&mut self, opener: &str, text: &mut String, depth: usize) -> Result<(), Mistake> {
        let start = self.at;
        text.push_str(opener);
        loop {
            match (opener, self.token(text, depth)?) {
                (_, Some(inner @ ("(" | "[" | "{"))) => self.brackets(inner, text, depth + 1)?,
                ("(", Some(closer @ ")")) | ("[", Some(closer @ "]")) | ("{", Some(closer @ "}")) => {
                    text.push_str(closer);
                    return Ok(());
                }
                (_, None | Some(")" | "]" | "}")) => return Err(("a bracket is never closed", start)),
                (_, Some("\n")) => text.push(' '),
                (_, Some(other)) => text.push_str(other),
            }
        }
    }

    /// A whole string, a space for a comment, or one character. `before` is the statement so far.
    fn token(&mut self, before: &str, depth: usize) -> Result<Option<&'t str>, Mistake> {
        let start = self.at;
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return Ok(None) };
        if depth > MAX_DEPTH {
            return Err(("it is nested too deeply", start));
        }
        if rest.starts_with("//") {
            self.skip_line();
            return Ok(Some(" "));
        }
        if rest.starts_with("/*") {
            self.comment()?;
            return Ok(Some(" "));
        }
        if rest.starts_with("\\\n") || rest.starts_with("\\\r\n") {
            self.skip_line();
            self.at += 1;
            return Ok(Some(" "));
        }
        if let Some(quote) = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote)) {
            self.string(quote, depth)?;
        } else if !self.is_kotlin
            && ['/', '$'].contains(&first)
            && expects_value(before)
            && let Some(regex) = pattern!(r"^(?:\$/(?s:.*?)/\$|/(?:\\/|[^/\n])*/)").find(rest)
        {
            self.at += regex.len();
            return Ok(Some("''"));
        } else {
            self.at += first.len_utf8();
        }
        Ok(Some(&self.text[start..self.at]))
    }

    /// Kotlin's comments nest.
    fn comment(&mut self) -> Result<(), Mistake> {
        let start = self.at;
        let mut open = 0;
        while let Some(next) = self.rest().chars().next() {
            if self.rest().starts_with("/*") && (open == 0 || self.is_kotlin) {
                open += 1;
                self.at += 2;
            } else if self.rest().starts_with("*/") {
                open -= 1;
                self.at += 2;
                if open == 0 {
                    return Ok(());
                }
            } else {
                self.at += next.len_utf8();
            }
        }
        Err(("a comment is never closed", start))
    }

    fn string(&mut self, quote: &str, depth: usize) -> Result<(), Mistake> {
        let start = self.at;
        let is_long = quote.len() > 1;
        let is_raw = is_long && self.is_kotlin;
        self.at += quote.len();
        while let Some(next) = self.rest().chars().next().filter(|&next| is_long || next != '\n') {
            let rest = self.rest();
            // A long string may end with a quote of its own.
            if rest.starts_with(quote) && !(is_long && rest[1..].starts_with(quote)) {
                self.at += quote.len();
                return Ok(());
            }
            self.at += next.len_utf8();
            if next == '\\' && !is_raw {
                self.at += self.rest().chars().next().map_or(0, char::len_utf8);
            } else if rest.starts_with("${") && quote.starts_with('"') {
                self.at += 1;
                self.brackets("{", &mut String::new(), depth + 1)?;
            }
        }
        Err(("a string is never closed", start))
    }
}

fn finish(text: &mut String, statements: &mut Vec<Statement>) {
    if !text.trim().is_empty() {
        statements.push(Statement { text: text.trim().into(), body: Vec::new() });
    }
    text.clear();
}

fn is_unfinished(text: &str) -> bool {
    let text = text.trim_end();
    text.ends_with([',', '+', '=', '.', ':']) && !text.ends_with("++")
}

/// There, a slash starts one of Groovy's strings and not a division.
fn expects_value(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty()
        || before.ends_with(['(', '[', '{', ',', '=', '~', ':', '?', '+', '!', '&', '|'])
        || ["return", "case"].iter().any(|word| before.ends_with(word))
}

/// Cuts part of a statement at each separator that is outside strings and brackets.
pub fn split(text: &str, separator: char) -> Vec<&str> {
    let mut reader = Reader { text, is_kotlin: true, at: 0 };
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    while let Ok(Some(token)) = reader.token("", 0) {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ if depth == 0 && token.starts_with(separator) => {
                parts.push(text[start..reader.at - 1].trim());
                start = reader.at;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts.retain(|part| !part.is_empty());
    parts
}
