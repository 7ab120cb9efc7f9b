//! Which of a repository's scripts a project can apply. One repository may hold many builds that know nothing of each
//! other, and each may have a plugin of the same name.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::blocks::Block;
use super::names::{Names, strings_in};
use super::script::Statement;
use crate::facts::Text;
use crate::project::join_path;

/// A build here is one that lies in no other, and is known by its folder.
#[derive(Default)]
pub struct Plugins {
    /// By build: its script plugins and the other scripts that belong to no project.
    by_build: HashMap<Text, Vec<Rc<Block>>>,
    /// By build: the others that its settings include.
    included: HashMap<Text, Vec<Text>>,
    /// By file name without the ending: the script of that name in each build.
    by_name: HashMap<Text, Vec<(Text, Rc<Block>)>>,
}

impl Plugins {
    pub fn add_plugin(&mut self, build: &str, block: Rc<Block>) {
        self.by_build.entry(build.into()).or_default().push(block);
    }

    pub fn add_name(&mut self, build: &str, name: &str, block: Rc<Block>) {
        self.by_name.entry(name.into()).or_default().push((build.into(), block));
    }

    pub fn read_settings(&mut self, root: &str, statements: &[Statement], names: &Names) {
        for Statement { text, body } in statements {
            if text.starts_with("includeBuild")
                && let Some(written) = strings_in(text).next()
                && let Some(folder) = join_path(root, written)
            {
                let own = names.outermost_root(root);
                let other = Text::new(names.outermost_root(&format!("{folder}/")));
                let included = self.included.entry(own.into()).or_default();
                if other != own && !included.contains(&other) {
                    included.push(other);
                }
            }
            self.read_settings(root, body, names);
        }
    }

    /// Those that may configure a build's projects without being named by them.
    pub fn within_reach<'p>(&'p self, build: &'p str) -> impl Iterator<Item = &'p Rc<Block>> {
        self.builds_in_reach(build).filter_map(|build| self.by_build.get(build)).flatten()
    }

    fn builds_in_reach<'p>(&'p self, build: &'p str) -> impl Iterator<Item = &'p str> {
        let included = self.included.get(build).into_iter().flatten();
        [build].into_iter().chain(included.map(Text::as_str))
    }

    /// Adds the plugins and scripts that these blocks apply, and those that they apply in turn.
    pub fn add_applied(&self, build: &str, blocks: &mut Vec<Rc<Block>>) {
        let mut seen: HashSet<_> = blocks.iter().map(Rc::as_ptr).collect();
        let mut next = 0;
        while let Some(block) = blocks.get(next).cloned() {
            for name in block.applied.iter().filter(|name| *name != "build") {
                if let Some(plugin) = self.named(build, name)
                    && seen.insert(Rc::as_ptr(plugin))
                {
                    blocks.push(plugin.clone());
                }
            }
            next += 1;
        }
    }

    /// The nearest script of that name. `apply from` can reach one anywhere in the repository.
    fn named(&self, build: &str, name: &str) -> Option<&Rc<Block>> {
        let namesakes = self.by_name.get(name)?;
        let in_build = |build: &str| namesakes.iter().rfind(|(owner, _)| owner == build);
        let (_, block) = self.builds_in_reach(build).find_map(in_build).or(namesakes.last())?;
        Some(block)
    }
}
