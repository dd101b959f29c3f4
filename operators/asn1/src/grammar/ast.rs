//! What the parser makes of a definition. Values and constraints stay tokens, since their meaning
//! depends on a type that may never be needed.

use super::Token;
use crate::tag::Class;

pub(crate) type Tokens<'a> = &'a [Token<'a>];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tagging {
    Explicit,
    Implicit,
    Automatic,
}

pub(crate) struct Definition<'a> {
    pub name: &'a str,
    pub line: u32,
    /// All that follows the name.
    pub tokens: Tokens<'a>,
    pub parameters: Vec<&'a str>,
    pub body: Result<Body<'a>, Broken>,
}

pub(crate) struct Broken {
    pub line: u32,
    pub message: String,
}

pub(crate) enum Body<'a> {
    Type(Type<'a>),
    Value(Tokens<'a>),
    /// The fields that have a fixed type, such as `&id`.
    Class(Vec<(&'a str, Type<'a>)>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Name<'a> {
    pub module: Option<&'a str>,
    pub name: &'a str,
}

pub(crate) struct Type<'a> {
    pub line: u32,
    pub form: Form<'a>,
    pub constraints: Tokens<'a>,
}

pub(crate) enum Form<'a> {
    Tagged {
        class: Class,
        number: Tokens<'a>,
        tagging: Option<Tagging>,
        inner: Box<Type<'a>>,
    },
    /// With its named numbers, named bits or enumeration.
    Simple(Simple, Vec<NamedNumber<'a>>),
    Members(Group, Vec<Member<'a>>),
    List {
        is_set: bool,
        item: Box<Type<'a>>,
    },
    Reference(Name<'a>, Vec<Argument<'a>>),
    /// `CLASS.&field`
    ClassField(Name<'a>, &'a str),
    /// `alternative < Choice`
    Selection(&'a str, Box<Type<'a>>),
    Any,
}

/// A type without members, by its universal tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Simple(pub asn1_rs::Tag);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Sequence,
    Set,
    Choice,
}

pub(crate) struct NamedNumber<'a> {
    pub name: &'a str,
    /// Empty where an enumeration leaves the number out.
    pub number: Tokens<'a>,
    pub is_addition: bool,
}

pub(crate) struct Member<'a> {
    /// `None` for `COMPONENTS OF`.
    pub name: Option<&'a str>,
    pub r#type: Type<'a>,
    pub is_optional: bool,
    pub default: Option<Tokens<'a>>,
    /// It stands after an extension marker, so older senders leave it out.
    pub is_addition: bool,
}

/// What a parameterised type is given.
pub(crate) struct Argument<'a> {
    pub tokens: Tokens<'a>,
    /// The same, if it reads as a type.
    pub r#type: Option<Type<'a>>,
}
