//! The frequency of pandas periods, in the forms that pickles have.

use twoport_table::Frequency;

use crate::heap::{Heap, Value};

pub(crate) fn of_dtype(heap: &Heap, dtype: Value) -> Option<Frequency> {
    let (_, arguments, state) = heap.parts(dtype);
    let argument = heap.item(arguments, 0);
    let Some(name) = heap.text(argument) else {
        let offsets = [argument, heap.get(state, "freq")];
        return offsets.into_iter().find_map(|offset| of_offset(heap, offset));
    };
    Frequency::parse(name.strip_prefix("period[")?.strip_suffix(']')?)
}

pub(crate) fn of_offset(heap: &Heap, offset: Value) -> Option<Frequency> {
    let (class, arguments, _) = heap.parts(offset);
    Frequency::named(class, heap.item(arguments, 2).int().filter(|day| (0..7).contains(day)))
}
