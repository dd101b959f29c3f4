//! What a pickle builds. Values refer to each other by number, so one that is shared is held once,
//! and dropping them does not recurse.

use std::borrow::Cow;
use std::ops::Range;

use arrow_buffer::{Buffer, MutableBuffer};
use arrow_schema::TimeUnit;
use twoport_core::Source;

use crate::globals::Name;
use crate::trouble::{OrDamaged, Result, too_large};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value {
    /// `None`, and pandas' `NA` and `NaT`.
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Its start and length in the heap's text.
    Text(u64, u32),
    /// As text: a `Decimal`, or an integer beyond 64 bits.
    Number(u64, u32),
    Bytes(u32),
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Since 1970, and whether in UTC or in no zone.
    Timestamp(i64, TimeUnit, bool),
    Duration(i64, TimeUnit),
    /// Also a tuple or a set.
    List(u32),
    /// Keys and values by turns.
    Dict(u32),
    Global(&'static Name),
    Object(u32),
    /// What Python can hold and a record cannot.
    Unreadable(&'static &'static str),
}

/// A call that was not made.
pub(crate) struct Object {
    pub class: Name,
    pub arguments: Value,
    pub state: Value,
    /// What it stands for as a cell, once that has been worked out.
    pub as_cell: Option<Value>,
}

#[derive(Clone)]
pub(crate) enum Bytes {
    Held(Range<usize>),
    InFile(Range<u64>),
}

pub(crate) struct Heap<'a> {
    pub source: &'a Source,
    text: String,
    held: Vec<u8>,
    bytes: Vec<Bytes>,
    lists: Vec<Vec<Value>>,
    objects: Vec<Object>,
    used: u64,
    most: u64,
}

impl<'a> Heap<'a> {
    pub fn new(source: &'a Source, most: u64) -> Self {
        let (text, held, bytes, lists, objects) = Default::default();
        Self { source, text, held, bytes, lists, objects, used: 0, most }
    }

    /// Counts `bytes` more against `max_memory`, before they are allocated.
    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.used = self.used.saturating_add(bytes as u64);
        self.has_room(0)
    }

    /// For memory that is needed for a while only.
    #[inline]
    pub fn has_room(&self, bytes: usize) -> Result<()> {
        if self.used.saturating_add(bytes as u64) <= self.most {
            return Ok(());
        }
        Err(too_large(format!(
            "the pickle needs more than the {} bytes of `max_memory`",
            self.most
        )))
    }

    #[inline]
    pub fn add_text(&mut self, text: &str) -> Result<Value> {
        self.charge(text.len())?;
        let start = self.text.len() as u64;
        self.text.push_str(text);
        Ok(Value::Text(start, number(text.len())?))
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Result<Value> {
        self.charge(bytes.len())?;
        self.held.extend_from_slice(bytes);
        self.add_place(Bytes::Held(self.held.len() - bytes.len()..self.held.len()))
    }

    pub fn add_place(&mut self, bytes: Bytes) -> Result<Value> {
        self.charge(size_of::<Bytes>())?;
        self.bytes.push(bytes);
        number(self.bytes.len() - 1).map(Value::Bytes)
    }

    #[inline]
    pub fn add_list(&mut self, items: &[Value]) -> Result<u32> {
        self.charge(size_of::<Vec<Value>>() + size_of_val(items))?;
        self.lists.push(items.to_vec());
        number(self.lists.len() - 1)
    }

    #[inline]
    pub fn extend(&mut self, list: u32, items: &[Value]) -> Result<()> {
        self.charge(size_of_val(items))?;
        self.lists[list as usize].extend_from_slice(items);
        Ok(())
    }

    pub fn add_object(&mut self, class: Name, arguments: Value) -> Result<Value> {
        self.charge(size_of::<Object>())?;
        self.objects.push(Object { class, arguments, state: Value::Null, as_cell: None });
        number(self.objects.len() - 1).map(Value::Object)
    }

    #[inline]
    pub fn list(&self, list: u32) -> &[Value] {
        &self.lists[list as usize]
    }

    pub fn list_mut(&mut self, list: u32) -> &mut [Value] {
        &mut self.lists[list as usize]
    }

    pub fn object_mut(&mut self, object: u32) -> &mut Object {
        &mut self.objects[object as usize]
    }

    #[inline]
    pub fn text(&self, value: Value) -> Option<&str> {
        let (Value::Text(start, length) | Value::Number(start, length)) = value else {
            return None;
        };
        Some(&self.text[start as usize..][..length as usize])
    }

    /// None for anything but a list.
    pub fn items(&self, value: Value) -> &[Value] {
        if let Value::List(list) = value { self.list(list) } else { &[] }
    }

    /// The item at `index` of a list, or null.
    pub fn item(&self, list: Value, index: usize) -> Value {
        self.items(list).get(index).copied().unwrap_or(Value::Null)
    }

    /// The keys and values of a dict.
    #[inline]
    pub fn entries(&self, value: Value) -> &[[Value; 2]] {
        if let Value::Dict(dict) = value { self.list(dict).as_chunks().0 } else { &[] }
    }

    /// The value under `key` in a dict, or null.
    pub fn get(&self, dict: Value, key: &str) -> Value {
        let found = self.entries(dict).iter().find(|[name, _]| self.text(*name) == Some(key));
        found.map_or(Value::Null, |[_, value]| *value)
    }

    /// An object's class, arguments and state. For anything else, they are empty.
    pub fn parts(&self, value: Value) -> (Name, Value, Value) {
        let Value::Object(object) = value else { return ("", Value::Null, Value::Null) };
        let Object { class, arguments, state, .. } = self.objects[object as usize];
        (class, arguments, state)
    }

    pub fn place(&self, value: Value) -> Option<Bytes> {
        if let Value::Bytes(bytes) = value {
            Some(self.bytes[bytes as usize].clone())
        } else {
            None
        }
    }

    pub fn bytes(&self, value: Value) -> Result<Cow<'_, [u8]>> {
        Ok(match self.place(value).or_damaged("a string of bytes")? {
            Bytes::Held(range) => self.held[range].into(),
            all => self.read(&all, 0..all.len())?.to_vec().into(),
        })
    }

    /// The part `range` of `bytes`, aligned for any type.
    pub fn read(&self, bytes: &Bytes, range: Range<usize>) -> Result<Buffer> {
        (range.start <= range.end && range.end <= bytes.len())
            .then_some(())
            .or_damaged("a buffer")?;
        self.has_room(range.len())?;
        Ok(match bytes {
            Bytes::Held(all) => Buffer::from(&self.held[all.clone()][range]),
            Bytes::InFile(all) => {
                let mut buffer = MutableBuffer::from_len_zeroed(range.len());
                self.source.read_at(&mut buffer, all.start + range.start as u64)?;
                buffer.into()
            }
        })
    }
}

impl Bytes {
    pub fn len(&self) -> usize {
        match self {
            Self::Held(range) => range.len(),
            Self::InFile(range) => (range.end - range.start) as usize,
        }
    }
}

impl Value {
    pub fn int(self) -> Option<i64> {
        if let Self::Int(number) = self { Some(number) } else { None }
    }

    pub fn count(self) -> Option<usize> {
        self.int()?.try_into().ok()
    }

    /// Whether it is null in a batch.
    #[inline]
    pub fn is_missing(self) -> bool {
        matches!(self, Self::Null | Self::Unreadable(_))
    }

    /// The same text, as a number.
    pub fn into_number(self) -> Self {
        if let Self::Text(start, length) = self { Self::Number(start, length) } else { self }
    }
}

#[inline]
fn number(count: usize) -> Result<u32> {
    count.try_into().map_err(|_| too_large("the pickle has too many values, or too long a text"))
}
