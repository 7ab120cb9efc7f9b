//! Decides which profiles a plain `mvn` would activate on this machine.
//!
//! Environment variables count as unset, so that a scheduler's run equals a shell's.

use std::collections::{HashMap, HashSet};
use std::env::consts::{ARCH, OS};

use roxmltree::Node;

use super::pom::Profile;
use super::xml::{child, field};
use crate::facts::Text;
use crate::project::{Jdk, version};

#[derive(Default)]
pub struct Activation {
    is_default: bool,
    /// All of them must hold.
    conditions: Vec<Condition>,
}

enum Condition {
    Jdk(Text),
    Family(Text),
    Property {
        name: Text,
        value: Text,
    },
    File {
        path: Text,
        should_exist: bool,
    },
    /// It holds only in a build that dendra cannot foresee.
    Unknown,
}

/// How Maven is started: by the JVM, and with the options of `.mvn/maven.config`.
#[derive(Default, Clone)]
pub struct Invocation {
    /// A POM's own properties override these.
    pub system_properties: HashMap<Text, Text>,
    /// These override a POM's own.
    pub user_properties: HashMap<Text, Text>,
    /// As written after `-P`, so one that is switched off starts with `!`.
    profiles: HashSet<Text>,
}

impl Invocation {
    pub fn new(jdk: Option<&Jdk>) -> Self {
        let arch = if ARCH == "x86_64" && OS != "macos" { "amd64" } else { ARCH };
        let name = if OS == "macos" { "Mac OS X" } else { "Linux" };
        let mut invocation = Self::default();
        let mut set = |name: &str, value: &str| invocation.system_properties.insert(name.into(), value.into());
        set("os.arch", arch);
        set("os.name", name);
        set("user.home", &std::env::home_dir().unwrap_or_default().to_string_lossy());
        if let Some(jdk) = jdk {
            set("java.version", &jdk.version);
            set("java.home", &jdk.home.to_string_lossy());
        }
        invocation
    }

    pub fn with_options(&self, config: &str) -> Self {
        let mut invocation = self.clone();
        let options = pattern!(r"(?:^|\s)(-D|--define|-P|--activate-profiles)[\s=]*(\S+)");
        for line in config.lines().filter(|line| !line.trim_start().starts_with('#')) {
            for (_, [option, argument]) in options.captures_iter(line).map(|found| found.extract()) {
                if option == "-D" || option == "--define" {
                    let (name, value) = argument.split_once('=').unwrap_or((argument, "true"));
                    invocation.user_properties.insert(name.into(), value.into());
                    continue;
                }
                for id in argument.split(',').map(|id| id.trim_start_matches(['+', '?'])) {
                    invocation.profiles.insert(id.strip_prefix('-').map_or(id.into(), |id| format!("!{id}").into()));
                }
            }
        }
        invocation
    }

    /// For each of one POM's profiles, whether it is active. `exists` gives `None` where it cannot tell.
    pub fn activate(&self, profiles: &[Profile], exists: &mut dyn FnMut(&str) -> Option<bool>) -> Vec<bool> {
        let is_allowed = |profile: &Profile| !self.profiles.contains(format!("!{}", profile.id).as_str());
        let mut active = Vec::new();
        for profile in profiles {
            let conditions = &profile.activation.conditions;
            let is_triggered = !conditions.is_empty() && conditions.iter().all(|it| self.holds(it, exists));
            active.push(is_allowed(profile) && (is_triggered || self.profiles.contains(&profile.id)));
        }
        if active.contains(&true) {
            return active;
        }
        profiles.iter().map(|profile| profile.activation.is_default && is_allowed(profile)).collect()
    }

    fn holds(&self, condition: &Condition, exists: &mut dyn FnMut(&str) -> Option<bool>) -> bool {
        let property = |name: &str| self.user_properties.get(name).or(self.system_properties.get(name));
        match condition {
            Condition::Jdk(wanted) => property("java.version").is_some_and(|java| is_jdk(wanted, java)),
            Condition::Family(family) => unless_negated(family, |it| it == "unix" || OS.contains(it)),
            Condition::Property { name, value } if value.is_empty() => {
                unless_negated(name, |name| property(name).is_some_and(|actual| !actual.is_empty()))
            }
            Condition::Property { name, value } => {
                let actual = property(name.trim_start_matches('!'));
                // Maven ignores case in the name of a system.
                let is_same = |wanted: &str, actual: &Text| {
                    wanted == actual || name.starts_with("os.") && wanted.eq_ignore_ascii_case(actual)
                };
                unless_negated(value, |wanted| actual.is_some_and(|actual| is_same(wanted, actual)))
            }
            Condition::File { path, should_exist } => exists(path) == Some(*should_exist),
            Condition::Unknown => false,
        }
    }
}

fn unless_negated(text: &str, test: impl Fn(&str) -> bool) -> bool {
    text.strip_prefix('!').map_or_else(|| test(text), |rest| !test(rest))
}

fn is_jdk(wanted: &str, java: &str) -> bool {
    if !version::is_range(wanted) {
        return unless_negated(wanted, |prefix| java.starts_with(prefix));
    }
    // Maven accepts a range that is not closed.
    let closer = if wanted.ends_with([']', ')']) { "" } else { ")" };
    version::allows(&format!("{wanted}{closer}"), java)
}

impl Activation {
    pub fn read(node: Node) -> Self {
        let mut conditions = Vec::new();
        let property = |name: &str, value| Condition::Property { name: name.into(), value };
        let mut add = |path, condition: &dyn Fn(Text) -> Condition| {
            conditions.extend(Some(field(node, path)).filter(|text| !text.is_empty()).map(condition));
        };
        add("jdk", &Condition::Jdk);
        add("os/family", &|family| Condition::Family(family.to_lowercase()));
        add("os/name", &|name| property("os.name", name));
        add("os/arch", &|arch| property("os.arch", arch));
        add("os/version", &|_| Condition::Unknown);
        add("property/name", &|name| property(&name, field(node, "property/value")));
        add("file/exists", &|path| Condition::File { path, should_exist: true });
        if child(node, "file/exists").is_none() {
            add("file/missing", &|path| Condition::File { path, should_exist: false });
        }
        add("packaging", &|_| Condition::Unknown);
        add("condition", &|_| Condition::Unknown);
        Self { is_default: field(node, "activeByDefault") == "true", conditions }
    }
}
