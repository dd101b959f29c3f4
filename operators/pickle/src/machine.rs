//! The opcodes of protocols 2 to 5.

use crate::globals;
use crate::heap::{Bytes, Heap, Value};
use crate::input::Input;
use crate::scalars;
use crate::trouble::{OrDamaged, Result, damaged, unsupported};

/// Longer strings of bytes stay in the file.
const LONGEST_HELD: u64 = 16 << 10;
/// Turning an integer into digits takes time by the square of its length.
const LONGEST_INTEGER: usize = 128;
/// How many opcodes may run between two looks at the stack's size.
const STRIDE: u32 = 4096;

/// The value of each pickle in the file. A program that logs to one appends pickle after pickle.
pub(crate) fn load(heap: &mut Heap) -> Result<Vec<Value>> {
    let (input, (stack, marks, memo)) = (Input::new(heap.source), Default::default());
    let (mut machine, mut roots) = (Machine { heap, input, stack, marks, memo }, Vec::new());
    while machine.input.left() > 0 {
        let at = machine.input.position();
        match machine.input.array()? {
            [0x80, 2..=5] => {}
            [0x80, later @ 6..=15] => return Err(unsupported(format!("protocol {later}"))),
            _ => return Err(damaged(format!("no pickle of protocol 2 to 5 starts at byte {at}"))),
        }
        roots.push(machine.run()?);
        machine.heap.charge(size_of::<Value>())?;
    }
    Ok(roots)
}

struct Machine<'a, 'b> {
    heap: &'a mut Heap<'b>,
    input: Input<'b>,
    stack: Vec<Value>,
    marks: Vec<usize>,
    memo: Vec<Value>,
}

impl Machine<'_, '_> {
    fn run(&mut self) -> Result<Value> {
        self.marks.clear();
        self.memo.clear();
        loop {
            for _ in 0..STRIDE {
                match self.input.array()? {
                    [b'.'] if self.stack.len() == 1 => return self.pop(),
                    [opcode] => self.step(opcode)?,
                }
            }
            let values = self.stack.len() + self.marks.len() + self.memo.len();
            self.heap.has_room(values * size_of::<Value>())?;
        }
    }

    #[inline(always)]
    fn step(&mut self, opcode: u8) -> Result<()> {
        let input = &mut self.input;
        let value = match opcode {
            b'N' => Value::Null,
            0x88 => Value::Bool(true),
            0x89 => Value::Bool(false),
            b'K' => Value::Int(input.number::<1>()? as i64),
            b'M' => Value::Int(input.number::<2>()? as i64),
            b'J' => Value::Int(i32::from_le_bytes(input.array()?).into()),
            0x8a => self.sized::<1>(Self::integer)?,
            0x8b => self.sized::<4>(Self::integer)?,
            b'G' => Value::Float(f64::from_be_bytes(input.array()?)),
            0x8c => self.sized::<1>(Self::text)?,
            b'X' => self.sized::<4>(Self::text)?,
            0x8d => self.sized::<8>(Self::text)?,
            b'C' => self.sized::<1>(Self::bytes)?,
            b'B' => self.sized::<4>(Self::bytes)?,
            0x8e | 0x96 => self.sized::<8>(Self::bytes)?,

            // An empty list, tuple or set; a short tuple; a tuple or frozen set since the mark.
            b']' | b')' | 0x8f => Value::List(self.heap.add_list(&[])?),
            0x85..=0x87 => {
                self.last(usize::from(opcode - 0x84)).and_then(|from| self.list(from))?
            }
            b't' | 0x91 => self.mark().and_then(|from| self.list(from))?,
            b'}' => Value::Dict(self.heap.add_list(&[])?),
            b'a' => return self.last(1).and_then(|from| self.add(from, false)),
            b'e' | 0x90 => return self.mark().and_then(|from| self.add(from, false)),
            b's' => return self.last(2).and_then(|from| self.add(from, true)),
            b'u' => return self.mark().and_then(|from| self.add(from, true)),

            b'(' => {
                self.marks.push(self.stack.len());
                return Ok(());
            }
            b'0' => return self.pop().map(drop),
            b'1' => return self.mark().map(|from| self.stack.truncate(from)),
            b'2' => self.top()?,
            0x94 => return self.remember(self.memo.len() as u64),
            b'q' => return input.number::<1>().and_then(|index| self.remember(index)),
            b'r' => return input.number::<4>().and_then(|index| self.remember(index)),
            b'h' => self.sized::<1>(Self::recall)?,
            b'j' => self.sized::<4>(Self::recall)?,
            // A frame's length, and the mark of a buffer that is read-only.
            0x95 => return input.skip(8),
            0x98 => return Ok(()),
            _ => return self.rare_step(opcode),
        };
        self.stack.push(value);
        Ok(())
    }

    #[inline(never)]
    fn rare_step(&mut self, opcode: u8) -> Result<()> {
        let value = match opcode {
            b'c' => global(&self.input.line()?, &self.input.line()?)?,
            0x93 => {
                let [name, module] = [self.pop()?, self.pop()?].map(|text| self.heap.text(text));
                global(module.or_damaged("a module")?, name.or_damaged("a name")?)?
            }
            // A call, and a new object, which may have keyword arguments too.
            b'R' | 0x81 | 0x92 => {
                if opcode == 0x92 {
                    self.pop()?;
                }
                let (arguments, callee) = (self.pop()?, self.pop()?);
                let Value::Global(name) = callee else { return Err(damaged("it calls a value")) };
                scalars::construct(self.heap, name, arguments)?
            }
            b'b' => {
                let (state, Value::Object(object)) = (self.pop()?, self.top()?) else {
                    return Err(unsupported("a plain value with attributes of its own"));
                };
                self.heap.object_mut(object).state = state;
                return Ok(());
            }
            b'i' => {
                global(&self.input.line()?, &self.input.line()?)?;
                return Err(unsupported("an object of protocol 0"));
            }
            0x97 => return Err(unsupported("a reference to a buffer that was kept outside it")),
            b'P' | b'Q' | 0x82..=0x84 => return Err(unsupported("a reference to another object")),
            _ => {
                let at = self.input.position() - 1;
                return Err(damaged(format!("opcode {opcode:#04x} at byte {at} makes no sense")));
            }
        };
        self.stack.push(value);
        Ok(())
    }

    /// Reads an operand of `N` bytes for `then`.
    #[inline(always)]
    fn sized<const N: usize>(
        &mut self,
        then: impl FnOnce(&mut Self, u64) -> Result<Value>,
    ) -> Result<Value> {
        let operand = self.input.number::<N>()?;
        then(self, operand)
    }

    fn integer(&mut self, length: u64) -> Result<Value> {
        if length > LONGEST_INTEGER as u64 {
            self.input.skip(length)?;
            return Ok(Value::Unreadable(&"an integer of more than 1024 bits"));
        }
        scalars::integer(self.heap, self.input.take(length as usize)?)
    }

    #[inline(always)]
    fn text(&mut self, length: u64) -> Result<Value> {
        if length > LONGEST_HELD {
            self.input.require(length)?;
            self.heap.has_room(length as usize)?;
        }
        match simdutf8::basic::from_utf8(self.input.take(length as usize)?) {
            Ok(text) => self.heap.add_text(text),
            Err(_) => Ok(Value::Unreadable(&"text that is not Unicode")),
        }
    }

    fn bytes(&mut self, length: u64) -> Result<Value> {
        if length <= LONGEST_HELD {
            return self.heap.add_bytes(self.input.take(length as usize)?);
        }
        let start = self.input.position();
        self.input.skip(length)?;
        self.heap.add_place(Bytes::InFile(start..start + length))
    }

    #[inline(always)]
    fn top(&self) -> Result<Value> {
        self.stack.last().copied().or_damaged("an operand")
    }

    fn pop(&mut self) -> Result<Value> {
        self.stack.pop().or_damaged("an operand")
    }

    /// Where the last `count` values start.
    fn last(&self, count: usize) -> Result<usize> {
        self.stack.len().checked_sub(count).or_damaged("an operand")
    }

    fn mark(&mut self) -> Result<usize> {
        self.marks.pop().filter(|&mark| mark <= self.stack.len()).or_damaged("a mark")
    }

    fn list(&mut self, from: usize) -> Result<Value> {
        let list = self.heap.add_list(&self.stack[from..])?;
        self.stack.truncate(from);
        Ok(Value::List(list))
    }

    /// Moves the values since `from` into the list or dict below them.
    fn add(&mut self, from: usize, as_pairs: bool) -> Result<()> {
        let (below, items) = self.stack.split_at(from);
        match (below.last(), as_pairs, items.len() % 2) {
            (Some(&Value::List(to)), false, _) | (Some(&Value::Dict(to)), true, 0) => {
                self.heap.extend(to, items)?;
            }
            _ => return Err(damaged("it adds to something that is no list or dict")),
        }
        self.stack.truncate(from);
        Ok(())
    }

    /// Python numbers the memo without gaps, so an index never sets its size.
    #[inline(always)]
    fn remember(&mut self, index: u64) -> Result<()> {
        let value = self.top()?;
        if index == self.memo.len() as u64 {
            self.memo.push(value);
        } else {
            *self.memo.get_mut(index as usize).or_damaged("a part of the memo")? = value;
        }
        Ok(())
    }

    #[inline(always)]
    fn recall(&mut self, index: u64) -> Result<Value> {
        self.memo.get(index as usize).copied().or_damaged("a part of the memo")
    }
}

fn global(module: &str, name: &str) -> Result<Value> {
    globals::find(module, name)
        .map(|name| if *name == "NA" { Value::Null } else { Value::Global(name) })
}
