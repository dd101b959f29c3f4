//! Pickles written by hand. Each function gives the opcodes that leave one value on the stack.

use std::ops::Range;

pub type Code = Vec<u8>;

pub fn dumps(value: Code) -> Vec<u8> {
    [b"\x80\x04", &value[..], b"."].concat()
}

pub fn none() -> Code {
    b"N".into()
}

pub fn int(number: impl Into<i128>) -> Code {
    let number: i128 = number.into();
    let length = if i64::try_from(number).is_ok() { 8 } else { 16 };
    [&[0x8a, length], &number.to_le_bytes()[..length.into()]].concat()
}

pub fn float(number: f64) -> Code {
    [&b"G"[..], &number.to_be_bytes()].concat()
}

pub fn bytes(bytes: &[u8]) -> Code {
    [b"B", &(bytes.len() as u32).to_le_bytes()[..], bytes].concat()
}

pub fn text(text: impl AsRef<[u8]>) -> Code {
    [b"X", &bytes(text.as_ref())[1..]].concat()
}

pub fn list(items: &[Code]) -> Code {
    [b"](", &items.concat()[..], b"e"].concat()
}

pub fn dict(entries: &[(&str, Code)]) -> Code {
    let entries = entries.iter().flat_map(|(key, value)| [text(key), value.clone()]);
    [b"}(", &entries.collect::<Vec<_>>().concat()[..], b"u"].concat()
}

pub fn global(name: &str) -> Code {
    let (module, name) = name.rsplit_once('.').unwrap();
    [text(module), text(name), vec![0x93]].concat()
}

pub fn call(name: &str, arguments: &[Code]) -> Code {
    [&global(name)[..], b"(", &arguments.concat(), b"tR"].concat()
}

fn object(class: &str, state: &[(&str, Code)]) -> Code {
    [call(class, &[]), dict(state), b"b".into()].concat()
}

pub fn ndarray(kind: &str, shape: &[i64], order: &str, data: &[u8]) -> Code {
    let shape = list(&shape.iter().copied().map(int).collect::<Vec<_>>());
    let dtype = call("numpy.dtype", &[text(kind)]);
    call("numpy._core.numeric._frombuffer", &[bytes(data), dtype, shape, text(order)])
}

pub fn arrow_array(kind: &str, len: i64, offset: i64, buffers: &[Code]) -> Code {
    let kind = call("pyarrow.lib.type_for_alias", &[text(kind)]);
    let parts = [kind, int(len), int(0), int(offset), list(buffers), list(&[]), none()];
    let array = call("pyarrow.lib._restore_array", &[list(&parts)]);
    object("pandas.arrays.ArrowExtensionArray", &[("_pa_array", array)])
}

/// Each block is its values and the columns that it fills.
pub fn frame(columns: i64, rows: i64, blocks: &[(Code, Range<i64>)]) -> Code {
    let range = |stop| {
        let bounds = dict(&[("start", int(0)), ("stop", int(stop)), ("step", int(1))]);
        call("pandas.core.indexes.base._new_Index", &[global("pandas.RangeIndex"), bounds])
    };
    let block = |(values, places): &(Code, Range<i64>)| {
        let places = call("builtins.slice", &[int(places.start), int(places.end), int(1)]);
        call("pandas._libs.internals._unpickle_block", &[values.clone(), places])
    };
    let parts =
        [list(&blocks.iter().map(block).collect::<Vec<_>>()), list(&[range(columns), range(rows)])];
    object(
        "pandas.DataFrame",
        &[("_mgr", call("pandas.core.internals.managers.BlockManager", &parts))],
    )
}
