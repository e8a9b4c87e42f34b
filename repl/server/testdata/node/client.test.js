// Runs DolphinDB's own client against the server at DOSH_URL. node_test.go starts both.
import assert from 'node:assert/strict'
import { after, test } from 'node:test'

Promise.withResolvers ??= function () {
    const out = {}
    out.promise = new Promise((resolve, reject) => Object.assign(out, { resolve, reject }))
    return out
}
const api = await import('dolphindb')
const { DDB, DdbForm, DdbType, DdbInt, DdbVectorInt, DdbVectorDouble, DdbVectorString, DdbVectorSymbol, DdbTable } = api

const clients = []
function createClient(options = {}) {
    const ddb = new DDB(process.env.DOSH_URL, { username: 'admin', password: process.env.DOSH_PASSWORD, ...options })
    ddb.print_message = false
    clients.push(ddb)
    return ddb
}
after(() => clients.forEach(ddb => ddb.disconnect()))
const ddb = createClient()

// Each entry is a script, its type, and the value that the client must decode.
const scalars = [
    ['true', 'bool', true],
    ["'a'", 'char', 97],
    ['-300h', 'short', -300],
    ['-70000', 'int', -70000],
    ['9007199254740993l', 'long', 9007199254740993n],
    ['1.5f', 'float', 1.5],
    ['0.1', 'double', 0.1],
    ['2024.02.29', 'date', '2024.02.29'],
    ['2024.02M', 'month', '2024.02M'],
    ['09:30:01.002', 'time', '09:30:01.002'],
    ['09:30m', 'minute', '09:30m'],
    ['09:30:01', 'second', '09:30:01'],
    ['2024.02.29T09:30:01', 'datetime', '2024.02.29 09:30:01'],
    ['2024.02.29T09:30:01.002', 'timestamp', '2024.02.29 09:30:01.002'],
    ['09:30:01.002003004', 'nanotime', '09:30:01.002003004'],
    ['2024.02.29T09:30:01.002003004', 'nanotimestamp', '2024.02.29 09:30:01.002003004'],
    ['datehour(2024.02.29T09:30:01)', 'datehour', '2024.02.29T09'],
    ['"价格 é"', 'string', "'价格 é'"],
    ['blob("raw")', 'blob', "'raw'"],
    ['uuid("01234567-89ab-cdef-0011-223344556677")', 'uuid', '01234567-89ab-cdef-0011-223344556677'],
    ['int128("0123456789abcdef0011223344556677")', 'int128', '0123456789abcdef0011223344556677'],
    ['ipaddr("192.0.2.7")', 'ipaddr', '192.0.2.7'],
    ['complex(1.5, -2)', 'complex', '1.5-2i'],
    ['point(1.5, -2)', 'point', '(1.5, -2)'],
    ['decimal32("-1.25", 2)', 'decimal32', '-1.25'],
    ['decimal64("12345678901.125", 3)', 'decimal64', '12345678901.125'],
    ['decimal128("-123456789012345678901234.5", 1)', 'decimal128', '-123456789012345678901234.5'],
    ['15m', 'duration', '15m'],
]

// The client parses the value, re-encodes it and uploads it; the server compares.
async function roundTrip(script) {
    const sent = await ddb.eval(`original = ${script}\noriginal`)
    await ddb.upload(['returned'], [sent])
    assert.equal(await ddb.execute('typestr(returned)'), await ddb.execute('typestr(original)'), script)
    assert.equal(await ddb.execute('eqObj(original, returned)'), true, script)
    return sent
}

for (const [script, type, expected] of scalars) test(`type ${type}`, async () => {
    const scalar = await roundTrip(script)
    assert.equal(scalar.type, DdbType[type])
    assert.deepEqual(typeof expected === 'string' ? api.format(scalar.type, scalar.value, true, { colors: false }) : scalar.value, expected)
    if (type === 'duration') return void await roundTrip('-5s:0s')

    await ddb.execute(`v = take(${script}, 3); v[1] = NULL`)
    const vector = await roundTrip('v')
    assert.deepEqual([vector.form, vector.type, vector.rows], [DdbForm.vector, DdbType[type], 3])
    assert.deepEqual(vector.data()[2], scalar.data())
    for (const form of ['v[1]', 'v[0:0]', 'table(v, 1..3 as id)', 'dict(`a`b`c, v)', '(v, v[0], v[1])', 'set(v)', 'dict(v[[0]], [1])', 'v[0]:v[2]'])
        await roundTrip(form)
    if (type === 'string' || type === 'blob') return
    assert.equal((await roundTrip('take(v, 6)$3:2')).form, DdbForm.matrix)
    assert.equal((await roundTrip('arrayVector([2, 3], v)')).type, DdbType[type] + 64)
})

test('nulls decode as null', async () => {
    for (const script of ['00b', '00c', '00h', '00i', '00l', '00f', '00F', '00d', 'NULL'])
        assert.equal((await ddb.eval(script)).value, null, script)
    assert.deepEqual(await ddb.execute('table([1h, NULL] as a, [NULL, 2.5f] as b)'), [{ a: 1, b: null }, { a: null, b: 2.5 }])
})

test('forms', async () => {
    const assertRoundTrip = async (script, expected) => assert.deepEqual((await roundTrip(script)).data(), expected, script)
    await assertRoundTrip('table(symbol(`x``x`y) as s, symbol(`p`q`p`p) as t)', [{ s: 'x', t: 'p' }, { s: '', t: 'q' }, { s: 'x', t: 'p' }, { s: 'y', t: 'p' }])
    await assertRoundTrip('symbol(`x`y`x)', ['x', 'y', 'x'])
    await assertRoundTrip('1:3', [1, 3])
    await assertRoundTrip('set(3 3 4)', new Set([3, 4]))
    await assertRoundTrip('{"a": 1, "b": {"c": [1.5, 2.5]}}', { a: 1, b: { c: [1.5, 2.5] } })
    await assertRoundTrip('(1, "two", (3, NULL))', [1, 'two', [3, null]])
    await assertRoundTrip('arrayVector([1, 3], 1 2 3)', [[1], [2, 3]])
    await assertRoundTrip('rename!(1..6$2:3, `r`s, 7 8 9)', { type: DdbType.int, nrows: 2, ncolumns: 3, rows: ['r', 's'], columns: [7, 8, 9], data: [[1, 3, 5], [2, 4, 6]] })
    await roundTrip('arrayVector(2 * (1..70000), 1..140000)')
    await roundTrip('table(1..300000 as id, string(1..300000) as name, take(symbol(`a`b), 300000) as s)')
})

test('functions and code', async () => {
    await ddb.execute('def twice(x) { return 2 * x }')
    await ddb.upload(['f', 'g', 'h', 'c'], await Promise.all(['sum', 'twice', 'add{1}', '<1 + 2>'].map(script => ddb.eval(script))))
    assert.deepEqual(await ddb.execute('[int(f(1 2 3)), g(4), h(4), eval(c)]'), [6, 8, 5, 3])
})

test('invoke', async () => {
    assert.equal(await ddb.invoke('upper', ['abc']), 'ABC')
    assert.equal(await ddb.invoke('add', [new DdbInt(1), new DdbInt(2)]), 3)
    assert.equal(await ddb.invoke('add', [1.5, 2]), 3.5)
    assert.deepEqual(await ddb.invoke('def pick (d, keys) { return d[keys] }', [{ a: 'x', b: 'y' }, ['b', 'a']]), ['y', 'x'])
    assert.deepEqual(await ddb.invoke('sort', [new DdbVectorInt([2, 1]), undefined]), [1, 2])
    assert.equal(await ddb.invoke('sub{10}', [new DdbInt(3)]), 7)
})

test('a table built by the client', async () => {
    await ddb.upload(['t'], [new DdbTable([new DdbVectorSymbol(['a', 'b', 'a'], 'sym'), new DdbVectorDouble([1, null, 2.5], 'price')])])
    assert.deepEqual(await ddb.execute('select sum(price) as total from t group by sym'), [{ sym: 'a', total: 3.5 }, { sym: 'b', total: null }])
})

test('prints and errors', async () => {
    const printed = []
    const listener = ({ type, data }) => type === 'print' && printed.push(data)
    await assert.rejects(ddb.eval('print("one"); print(1..3)\nthrow "two\\nlines"', { listener }), /script:2:1: two lines/)
    assert.deepEqual(printed, ['one', '[1,2,3]'])
    await assert.rejects(ddb.execute('1 +* 2'), /script:1:/)
    await assert.rejects(ddb.invoke('noSuchFunction'), /unknown function noSuchFunction/)
    assert.equal(await ddb.execute('1 + 1'), 2)
})

test('logins and sessions', async () => {
    await assert.rejects(createClient({ password: 'wrong' }).execute('1'), /password is incorrect/)
    await assert.rejects(createClient({ python: true }).execute('1'), /not supported/)
    const guest = createClient({ autologin: false })
    await assert.rejects(guest.execute('1'), /log in first/)
    await guest.invoke('login', ['admin', process.env.DOSH_PASSWORD])
    await ddb.execute('mine = 1')
    assert.equal(await guest.execute('defined("mine", VAR)'), false)
})

test('cancel', async () => {
    const { promise: started, resolve } = Promise.withResolvers()
    const cancelled = assert.rejects(ddb.eval('print("on"); do {} while (true)', { listener: resolve }), /cancelled/)
    await started
    await ddb.cancel()
    await cancelled
})

// subscribe returns a function that waits for count rows, and returns them with the last one's offset.
async function subscribe(streaming) {
    const rows = []
    let last, failure, notify = () => {}
    await createClient({ streaming: { ...streaming, handler({ error, data, id }) {
        if (!(failure ??= error)) { rows.push(...data.data); last = id }
        notify()
    } } }).connect()
    return async count => {
        while (rows.length < count && !failure) await new Promise(resolve => notify = resolve)
        if (failure) throw failure
        return [rows.map(row => Object.values(row).join()), last]
    }
}

test('a classic stream table', async () => {
    await ddb.execute('share streamTable(symbol(`a`b`a) as sym, 1 2 3 as qty) as trades; setStreamTableFilterColumn(trades, `sym)')
    const [all, fresh, later, keyed, large] = await Promise.all([
        { offset: 0 }, {}, { offset: 2 },
        { offset: 0, filters: { column: new DdbVectorString(['b']) } },
        { offset: 0, filters: { expression: 'qty > 2' } },
    ].map(options => subscribe({ table: 'trades', ...options })))
    assert.equal(await ddb.invoke('tableInsert{trades}', ['b', new DdbInt(4)]), 1)
    assert.deepEqual(await all(4), [['a,1', 'b,2', 'a,3', 'b,4'], 3n])
    assert.deepEqual(await fresh(1), [['b,4'], 3n])
    assert.deepEqual(await later(2), [['a,3', 'b,4'], 3n])
    assert.deepEqual(await keyed(2), [['b,2', 'b,4'], 3n])
    assert.deepEqual(await large(2), [['a,3', 'b,4'], 3n])
    await assert.rejects(subscribe({ table: 'trades', offset: 99 }), /from 0 to 4/)
    await assert.rejects(subscribe({ table: 'missing' }), /missing/)
})

test('the output of a graph', async () => {
    await ddb.execute(`createCatalog("shop"); use catalog shop
        g = createStreamGraph("doubling")
        g.source("input", ["x"], [INT]).map(t -> select 2 * x as y from t).sink("output")
        g.submit()
        appendOrcaStreamTable("input", table(1 2 as x)); size(orca_table.output)`)
    const output = await subscribe({ table: 'shop.orca_table.output', offset: 0 })
    await ddb.invoke('appendOrcaStreamTable', ['input', new DdbTable([new DdbVectorInt([5], 'x')])])
    assert.deepEqual(await output(3), [['2', '4', '10'], 2n])
    await ddb.execute('dropStreamGraph("doubling", true)')
    await assert.rejects(output(4), /dropped/)
})
