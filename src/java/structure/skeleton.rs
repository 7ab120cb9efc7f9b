//! Writes what is highlighted in a method as Java, with `…` for all the rest.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::features::Detail;
use super::{Construct, Highlight, Slot, children};

const GAP: &str = "…";
const INDENT: &str = "    ";
/// What is nested more deeply is left out.
const MAX_DEPTH: usize = 24;

impl Highlight<'_> {
    pub fn skeleton(&self) -> String {
        if self.details.iter().all(Option::is_none) {
            return GAP.into();
        }
        let mut writer = Writer { highlight: self, variables: self.variable_names(), depth: 0 };
        writer.statement(self.root)
    }

    /// A variable is named after its variety if a feature says that, and is otherwise `x`.
    fn variable_names(&self) -> FxHashMap<u32, String> {
        let items = &self.method.structure.items;
        let uses = (0..items.len()).filter(|&at| items[at].variable != 0 && self.details[at].is_some()).collect_vec();
        let mut counts = FxHashMap::<&str, usize>::default();
        let mut names = FxHashMap::default();
        for &first_use in uses.iter().unique_by(|&&at| items[at].variable) {
            let variable = items[first_use].variable;
            let says_variety =
                |&at: &usize| items[at].variable == variable && self.details[at] >= Some(Detail::Variety);
            let base = if uses.iter().any(says_variety) { self.method.spellings[first_use].variety } else { "x" };
            let count = counts.entry(base).or_default();
            *count += 1;
            names.insert(variable, if *count == 1 { base.into() } else { format!("{base}{count}") });
        }
        names
    }
}

struct Writer<'w> {
    highlight: &'w Highlight<'w>,
    variables: FxHashMap<u32, String>,
    depth: usize,
}

impl<'w> Writer<'w> {
    fn construct(&self, item: usize) -> Construct {
        self.highlight.method.structure.items[item].construct
    }

    fn is_shown(&self, item: usize) -> bool {
        self.highlight.details[item].is_some() && self.depth < MAX_DEPTH
    }

    fn in_slot(&self, parent: usize, slot: Slot) -> Vec<usize> {
        let items = &self.highlight.method.structure.items;
        children(&self.highlight.ends, parent).filter(|&child| items[child].slot == slot).collect()
    }

    fn shows_any(&self, parent: usize, slot: Slot) -> bool {
        self.in_slot(parent, slot).into_iter().any(|child| self.is_shown(child))
    }

    /// Each child in a slot. A run of hidden ones is one gap.
    fn each(&mut self, parent: usize, slot: Slot, write: fn(&mut Self, usize) -> String) -> Vec<String> {
        self.depth += 1;
        let mut parts = Vec::new();
        for child in self.in_slot(parent, slot) {
            parts.push(if self.is_shown(child) { write(self, child) } else { GAP.into() });
        }
        self.depth -= 1;
        parts
    }

    fn list(&mut self, parent: usize, slot: Slot) -> String {
        self.each(parent, slot, Self::expression).into_iter().dedup_by(|a, b| a == GAP && b == GAP).join(", ")
    }

    fn statements(&mut self, parent: usize, slot: Slot) -> String {
        self.each(parent, slot, Self::statement).into_iter().dedup_by(|a, b| a == GAP && b == GAP).join("\n")
    }

    fn block(&mut self, parent: usize, slot: Slot) -> String {
        match self.statements(parent, slot).as_str() {
            "" => "{ }".into(),
            GAP => format!("{{ {GAP} }}"),
            inside => format!("{{\n{}\n}}", inside.lines().map(|line| format!("{INDENT}{line}")).join("\n")),
        }
    }

    fn statement(&mut self, item: usize) -> String {
        let variety = self.highlight.method.spellings[item].variety;
        match self.construct(item) {
            Construct::Body if variety.is_empty() || self.highlight.details[item] < Some(Detail::Variety) => {
                self.statements(item, Slot::Body)
            }
            Construct::Body => format!("{variety} {GAP}({GAP}) {}", self.block(item, Slot::Body)),
            Construct::If => {
                let mut text = format!("if ({}) {}", self.list(item, Slot::Condition), self.block(item, Slot::Body));
                if self.shows_any(item, Slot::Else) {
                    text += &format!(" else {}", self.block(item, Slot::Else));
                }
                text
            }
            Construct::Loop => self.repetition(item, variety),
            Construct::Try => self.attempt(item),
            Construct::Catch => format!("catch ({}) {}", self.name(item), self.block(item, Slot::Body)),
            Construct::Finally => format!("finally {}", self.block(item, Slot::Body)),
            Construct::Synchronized => {
                format!("synchronized ({}) {}", self.list(item, Slot::Start), self.block(item, Slot::Body))
            }
            Construct::Switch => {
                format!("switch ({}) {}", self.list(item, Slot::Condition), self.block(item, Slot::Body))
            }
            Construct::Case if variety == "default" => format!("default: {}", self.block(item, Slot::Body)),
            Construct::Case => format!("case {GAP}: {}", self.block(item, Slot::Body)),
            Construct::Nothing => String::new(),
            Construct::Exit => format!("{};", format!("{variety} {}", self.list(item, Slot::Value)).trim_end()),
            Construct::Throw => format!("throw {};", self.list(item, Slot::Value)),
            Construct::Assert => format!("assert {};", self.list(item, Slot::Condition)),
            _ => format!("{};", self.expression(item)),
        }
    }

    fn repetition(&mut self, item: usize, variety: &str) -> String {
        let start = self.list(item, Slot::Start);
        let condition = self.list(item, Slot::Condition);
        let step = self.list(item, Slot::Step);
        let body = self.block(item, Slot::Body);
        match variety {
            "while" => format!("while ({condition}) {body}"),
            "do" => format!("do {body} while ({condition});"),
            "for" => format!("for ({start}; {condition}; {step}) {body}"),
            _ => format!("for (element : {start}) {body}"),
        }
    }

    fn attempt(&mut self, item: usize) -> String {
        let mut parts = vec!["try".to_owned()];
        if self.shows_any(item, Slot::Start) {
            parts.push(format!("({})", self.list(item, Slot::Start)));
        }
        parts.push(self.block(item, Slot::Body));
        parts.extend(self.each(item, Slot::Handler, Self::statement).into_iter().dedup());
        parts.join(" ")
    }

    /// Its name if a feature has that.
    fn name(&self, item: usize) -> &'w str {
        let name = self.highlight.method.spellings[item].name;
        if self.highlight.details[item] == Some(Detail::Name) { name } else { GAP }
    }

    /// Its name, or else as much of it as a feature has.
    fn partial_name(&self, item: usize) -> String {
        let spelling = self.highlight.method.spellings[item];
        match self.highlight.details[item] {
            Some(Detail::Variety) if spelling.variety == "own name" => "ownName".into(),
            Some(Detail::Variety) if self.construct(item) == Construct::New => format!("{GAP}{}", spelling.variety),
            Some(Detail::Variety) => format!("{}{GAP}", spelling.variety),
            _ => self.name(item).into(),
        }
    }

    fn operands(&mut self, item: usize) -> Vec<String> {
        self.each(item, Slot::Operand, |writer, operand| {
            use Construct::*;
            let text = writer.expression(operand);
            let is_compound = matches!(writer.construct(operand), Arithmetic | Bits | Assignment | Choice | Logic);
            if is_compound { format!("({text})") } else { text }
        })
    }

    fn expression(&mut self, item: usize) -> String {
        let variety = self.highlight.method.spellings[item].variety;
        let has_name = self.highlight.details[item] == Some(Detail::Name);
        match self.construct(item) {
            Construct::Assignment => {
                format!("{} {variety} {}", self.list(item, Slot::Target), self.list(item, Slot::Value))
            }
            Construct::Update => format!("{}{variety}", self.list(item, Slot::Target)),
            Construct::Call => {
                let call = format!("{}({})", self.partial_name(item), self.list(item, Slot::Argument));
                if self.shows_any(item, Slot::Receiver) {
                    format!("{}.{call}", self.list(item, Slot::Receiver))
                } else {
                    call
                }
            }
            Construct::New => {
                let creation = format!("new {}({})", self.partial_name(item), self.list(item, Slot::Argument));
                if self.shows_any(item, Slot::Value) {
                    format!("{creation} {{ {} }}", self.list(item, Slot::Value))
                } else {
                    creation
                }
            }
            Construct::NewArray => format!("new {}[{}]", self.name(item), self.list(item, Slot::Argument)),
            Construct::Reference => format!("{GAP}::{}", self.partial_name(item)),
            Construct::Variable => self.variables[&self.highlight.method.structure.items[item].variable].clone(),
            Construct::Name if variety == "class" => format!("{}.class", self.name(item)),
            Construct::Name if !has_name => (if variety == "type" { "Type" } else { "CONSTANT" }).into(),
            Construct::Member => format!("{}.{}", self.list(item, Slot::Receiver), self.name(item)),
            Construct::Element => format!("{}[{}]", self.list(item, Slot::Receiver), self.list(item, Slot::Argument)),
            Construct::NullTest => format!("{} {variety} null", self.operands(item).concat()),
            Construct::Comparison | Construct::Logic | Construct::Arithmetic | Construct::Bits => {
                match &self.operands(item)[..] {
                    [only] => format!("{variety}{only}"),
                    both => both.join(&format!(" {variety} ")),
                }
            }
            Construct::Not => format!("!{}", self.operands(item).concat()),
            Construct::Cast => format!("({}) {}", self.name(item), self.operands(item).concat()),
            Construct::InstanceOf => format!("{} instanceof {}", self.operands(item).concat(), self.name(item)),
            Construct::Choice => {
                let values = self.each(item, Slot::Value, Self::expression).join(" : ");
                format!("{} ? {values}", self.list(item, Slot::Condition))
            }
            Construct::Lambda => format!("{GAP} -> {}", self.block(item, Slot::Body)),
            Construct::Number if !has_name => "N".into(),
            Construct::Name | Construct::Number => self.name(item).into(),
            Construct::Text if variety == "empty" => "\"\"".into(),
            Construct::Text => format!("\"{}\"", self.name(item)),
            Construct::Keyword => variety.trim_end_matches("_literal").into(),
            Construct::Switch => self.statement(item),
            _ => GAP.into(),
        }
    }
}
