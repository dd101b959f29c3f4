//! From a block of readings to its meter reading, reading type, usage point and local time.

use std::collections::{HashMap, HashSet};

use crate::catalogue::{Catalogue, Entry};
use crate::elements::Kind;

/// What a block belongs to, as places among the catalogue's resources.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Linked<'a> {
    pub reading_type: Option<usize>,
    pub usage_point: Option<usize>,
    pub local_time: Option<usize>,
    /// The addresses of its usage point and meter reading, which are known even if the file lacks them.
    pub usage_point_href: Option<&'a str>,
    pub meter_reading_href: Option<&'a str>,
}

/// An address as it is compared. One file may spell it whole in one link and from its root in another.
fn key(href: &str) -> &str {
    href.rsplit_once("/resource/").map_or(href, |(_, rest)| rest).trim_matches('/')
}

/// `href` up to the id that follows `collection`: the address of that ancestor.
fn up_to<'a>(href: &'a str, collection: &str) -> Option<&'a str> {
    let id = href.rfind(collection)? + collection.len();
    let end = href[id..].find('/').map_or(href.len(), |length| id + length);
    (end > id).then(|| &href[..end])
}

/// The resources that go by one address, in the file's order.
#[derive(Default)]
struct Candidates {
    all: Vec<usize>,
    /// Some say other things than the first.
    differ: bool,
}

type Index<'a> = HashMap<(Kind, &'a str), Candidates>;

pub(crate) struct Links<'a> {
    catalogue: &'a Catalogue,
    by_own: Index<'a>,
    by_related: Index<'a>,
    /// By the resource that they are nested in.
    by_parent: HashMap<(Kind, usize), Option<usize>>,
    /// The one of its kind, if there are no others.
    sole: HashMap<Kind, Option<usize>>,
    /// What each resource relates to. Many blocks ask the same meter reading.
    known: HashMap<(usize, Kind), Answer>,
    /// Nothing speaks of a second meter reading, so a sole reading type needs no sound link.
    is_one_series: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Found(usize),
    /// There is a link, which leads nowhere or to several.
    Broken,
    NoLink,
}

impl Answer {
    fn or(self, other: impl FnOnce() -> Self) -> Self {
        match (self, other) {
            (Self::NoLink, other) => other(),
            (answer, _) => answer,
        }
    }

    fn found(self) -> Option<usize> {
        if let Self::Found(resource) = self { Some(resource) } else { None }
    }
}

impl From<Option<usize>> for Answer {
    fn from(resource: Option<usize>) -> Self {
        resource.map_or(Self::NoLink, Self::Found)
    }
}

impl<'a> Links<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        let (by_own, by_related, by_parent, sole, known) = Default::default();
        let mut links =
            Self { catalogue, by_own, by_related, by_parent, sole, known, is_one_series: false };
        let (mut last_entry, mut meters) = (HashMap::new(), HashSet::new());
        for (at, resource) in catalogue.resources.iter().enumerate() {
            let (kind, entry) = (resource.kind, &catalogue.entries[resource.entry]);
            if kind == Kind::Block {
                meters.extend(
                    links.addresses(at).find_map(|href| up_to(href, "MeterReading/")).map(key),
                );
                continue;
            }
            links.sole.entry(kind).and_modify(|sole| *sole = None).or_insert(Some(at));
            if let Some(parent) = resource.parent {
                links
                    .by_parent
                    .entry((kind, parent))
                    .and_modify(|sole| *sole = None)
                    .or_insert(Some(at));
                continue;
            }
            let add = |index: &mut Index<'a>, href: &'a str| {
                let candidates = index.entry((kind, key(href))).or_default();
                if let Some(first) =
                    candidates.all.first().map(|&first| &catalogue.resources[first])
                {
                    let other = &catalogue.entries[first.entry];
                    candidates.differ = candidates.differ
                        || (&first.fields, &other.own, &other.related)
                            != (&resource.fields, &entry.own, &entry.related);
                }
                if candidates.all.last() != Some(&at) {
                    candidates.all.push(at);
                }
            };
            entry.own.iter().for_each(|href| add(&mut links.by_own, href));
            // Once for an entry, however many resources it has.
            if last_entry.insert(kind, resource.entry) != Some(resource.entry) {
                entry.related.iter().for_each(|href| add(&mut links.by_related, href));
            }
        }
        links.is_one_series = meters.len() <= 1 && catalogue.count(Kind::MeterReading) <= 1;
        links
    }

    pub fn follow(&mut self, block: usize) -> Linked<'a> {
        let meter = self.owner(block, Kind::MeterReading, "MeterReading/").found();
        let named_by_type = |links: &Self| {
            let own = links.entry(meter?).own.as_deref()?;
            links.pick(&links.by_related, Kind::ReadingType, own, meter?)
        };
        let reading_type = (self.related(Some(block), Kind::ReadingType))
            .or(|| self.related(meter, Kind::ReadingType))
            .or(|| named_by_type(self).unwrap_or(Answer::NoLink))
            .found()
            .or(self.sole(Kind::ReadingType).found().filter(|_| self.is_one_series));
        let usage_point =
            self.owner(meter.unwrap_or(block), Kind::UsagePoint, "UsagePoint/").found();
        let local_time =
            self.related(usage_point, Kind::LocalTime).or(|| self.sole(Kind::LocalTime));
        let href = |resource: Option<usize>, collection| {
            let own = resource.and_then(|resource| self.entry(resource).own.as_deref());
            own.or_else(|| self.addresses(block).find_map(|href| up_to(href, collection)))
        };
        Linked {
            reading_type,
            usage_point,
            local_time: local_time.found(),
            usage_point_href: href(usage_point, "UsagePoint/"),
            meter_reading_href: href(meter, "MeterReading/"),
        }
    }

    fn entry(&self, resource: usize) -> &'a Entry {
        &self.catalogue.entries[self.catalogue.resources[resource].entry]
    }

    fn addresses(&self, resource: usize) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        let Entry { own, up, .. } = self.entry(resource);
        [own, up].into_iter().filter_map(Option::as_deref)
    }

    fn sole(&self, kind: Kind) -> Answer {
        self.sole.get(&kind).copied().flatten().into()
    }

    /// Files that were joined may use one address for several things. Then the one that stands under
    /// the same usage point as `asker` is meant.
    fn pick(&self, index: &Index, kind: Kind, href: &str, asker: usize) -> Option<Answer> {
        let Candidates { all, differ } = index.get(&(kind, key(href)))?;
        let section = |&resource: &usize| self.catalogue.resources[resource].section;
        let near = &all[all.partition_point(|each| section(each) < section(&asker))..];
        Some(match near[..near.partition_point(|each| section(each) == section(&asker))] {
            // One that precedes all usage points shows that each may belong to the one after it.
            [only] if !differ || section(&all[0]) > 0 => Answer::Found(only),
            _ if *differ => Answer::Broken,
            _ => Answer::Found(all[0]),
        })
    }

    /// The resource of `kind` that `resource` is a part of.
    fn owner(&mut self, resource: usize, kind: Kind, collection: &str) -> Answer {
        let resources = &self.catalogue.resources;
        if let Some(parent) =
            resources[resource].parent.filter(|&parent| resources[parent].kind == kind)
        {
            return Answer::Found(parent);
        }
        let addresses = self.addresses(resource);
        let parent =
            self.entry(resource).own.as_deref().and_then(|own| Some(own.rsplit_once('/')?.0));
        let mut linked = addresses
            .clone()
            .chain(parent)
            .filter_map(|href| self.pick(&self.by_related, kind, href, resource));
        let ancestors = addresses.filter_map(|href| up_to(href, collection));
        let mut above =
            ancestors.clone().filter_map(|href| self.pick(&self.by_own, kind, href, resource));
        let found = linked.find_map(Answer::found).or_else(|| above.find_map(Answer::found));
        // Whatever the collection is called, `Points/2/…` is not a part of `Points/1`.
        let sole =
            self.sole(kind).found().and_then(|sole| self.entry(sole).own.as_deref()).map(key);
        let names_another = sole.and_then(|own| own.rsplit_once('/')).is_some_and(|(all, id)| {
            let mut ids = self
                .addresses(resource)
                .filter_map(|href| key(href).strip_prefix(all)?.strip_prefix('/')?.split_once('/'));
            ids.any(|(other, _)| other != id && other.contains(|each: char| each.is_ascii_digit()))
        });
        let names_one = names_another || ancestors.count() > 0;
        Answer::from(found)
            .or(|| self.related(Some(resource), kind))
            .or(|| if names_one { Answer::Broken } else { self.sole(kind) })
    }

    /// The resource of `kind` that `from` holds, or names as related.
    fn related(&mut self, from: Option<usize>, kind: Kind) -> Answer {
        let Some(from) = from else { return Answer::NoLink };
        if let Some(nested) = self.by_parent.get(&(kind, from)) {
            return nested.map_or(Answer::Broken, Answer::Found);
        }
        let (entry, related) = (self.catalogue.resources[from].entry, &self.entry(from).related);
        if related.is_empty() {
            return Answer::NoLink;
        } else if let Some(&answer) = self.known.get(&(entry, kind)) {
            return answer;
        }
        let collection =
            if kind == Kind::ReadingType { "ReadingType/" } else { "LocalTimeParameters/" };
        let is_named = matches!(kind, Kind::ReadingType | Kind::LocalTime)
            && related.iter().any(|href| up_to(href, collection).is_some());
        let found = related.iter().filter_map(|href| self.pick(&self.by_own, kind, href, from));
        let found = found.reduce(|one, other| if one == other { one } else { Answer::Broken });
        let answer = found.unwrap_or(if is_named { Answer::Broken } else { Answer::NoLink });
        self.known.insert((entry, kind), answer);
        answer
    }
}
