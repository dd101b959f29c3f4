//! Which chain takes which task next. Each group has one queue, so no chain idles while its group has work.

use std::collections::{BTreeSet, HashMap, VecDeque};

use twoport_core::ChainId;

use crate::config::Groups;

struct Group<T> {
    ready: VecDeque<T>,
    busy: BTreeSet<usize>,
    /// Whether it is in `turns`.
    has_turn: bool,
}

pub(super) struct Schedule<'a, T> {
    limits: &'a Groups,
    groups: HashMap<String, Group<T>>,
    /// Groups that may have both work and a free chain. They take turns when chains are scarce.
    turns: VecDeque<String>,
    busy: usize,
}

impl<'a, T> Schedule<'a, T> {
    pub fn new(limits: &'a Groups) -> Self {
        Self { limits, groups: HashMap::new(), turns: VecDeque::new(), busy: 0 }
    }

    pub fn busy(&self) -> usize {
        self.busy
    }

    pub fn has_waiting(&self) -> bool {
        self.groups.values().any(|group| !group.ready.is_empty())
    }

    pub fn add(&mut self, group: &str, item: T) {
        let new = || Group { ready: VecDeque::new(), busy: BTreeSet::new(), has_turn: false };
        self.groups.entry(group.to_owned()).or_insert_with(new).ready.push_back(item);
        self.offer_turn(group);
    }

    /// The next item with the chain that is now busy with it, and that chain's number.
    pub fn next(&mut self) -> Option<(T, ChainId, usize)> {
        while self.busy < self.limits.most_busy() {
            let name = self.turns.pop_front()?;
            let group = self
                .groups
                .get_mut(&name)
                .expect("a group that has a turn has work, and so is kept");
            group.has_turn = false;
            if let Some(number) =
                (0..self.limits.chains(&name)).find(|number| !group.busy.contains(number))
            {
                let item = group.ready.pop_front().expect("a group that has a turn has work");
                group.busy.insert(number);
                self.busy += 1;
                self.offer_turn(&name);
                return Some((item, ChainId::new(name, number.to_string()), number));
            }
        }
        None
    }

    pub fn free(&mut self, name: &str, number: usize) {
        let group = self.groups.get_mut(name).expect("a group with a busy chain is kept");
        group.busy.remove(&number);
        self.busy -= 1;
        if group.busy.is_empty() && group.ready.is_empty() {
            self.groups.remove(name);
        }
        self.offer_turn(name);
    }

    fn offer_turn(&mut self, name: &str) {
        if let Some(group) =
            self.groups.get_mut(name).filter(|group| !group.has_turn && !group.ready.is_empty())
        {
            group.has_turn = true;
            self.turns.push_back(name.to_owned());
        }
    }
}
