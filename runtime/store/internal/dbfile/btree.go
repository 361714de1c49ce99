package dbfile

import (
	"encoding/binary"
	"iter"
)

// The types of a table's b-tree pages.
const (
	interiorPage = 0x05
	leafPage     = 0x0d
)

// The types of an entry in the pointer map.
const (
	rootEntry = 1 + iota
	freeEntry
	firstOverflowEntry
	laterOverflowEntry
	childEntry
)

// SchemaRoot is the root page of sqlite_schema.
const SchemaRoot = 1

// btreePage is a page of a table whose header is plausible.
type btreePage struct {
	data        []byte
	isLeaf      bool
	cellOffsets []int // 0 for one that points outside the cell area
	rightChild  uint32
}

func (f *File) readBtreePage(number uint32) (page btreePage, ok bool) {
	page.data = f.readPage(number)
	if page.data == nil {
		return page, false
	}
	start := 0
	if number == 1 {
		start = headerSize
	}
	header, pointers := page.data[start:], start+8
	page.isLeaf = header[0] == leafPage
	if !page.isLeaf {
		page.rightChild, pointers = binary.BigEndian.Uint32(header[8:]), start+12
	}
	end := pointers + 2*int(binary.BigEndian.Uint16(header[3:]))
	if !page.isLeaf && header[0] != interiorPage || end > f.pageSize {
		return page, false
	}
	for ; pointers < end; pointers += 2 {
		offset := int(binary.BigEndian.Uint16(page.data[pointers:]))
		if offset < end || offset+4 > f.pageSize {
			offset = 0
		}
		page.cellOffsets = append(page.cellOffsets, offset)
	}
	return page, true
}

// WalkTree returns the leaf pages that are reachable from root, and whether the tree is intact.
func (f *File) WalkTree(root uint32) (leaves []uint32, isComplete bool) {
	isComplete = true
	visited := map[uint32]bool{}
	for queue := []uint32{root}; len(queue) > 0; queue = queue[1:] {
		page, ok := f.readBtreePage(queue[0])
		if !ok || visited[queue[0]] {
			isComplete = false
			continue
		}
		visited[queue[0]] = true
		if page.isLeaf {
			leaves = append(leaves, queue[0])
			continue
		}
		for _, offset := range page.cellOffsets {
			if offset == 0 {
				isComplete = false
			} else {
				queue = append(queue, binary.BigEndian.Uint32(page.data[offset:]))
			}
		}
		queue = append(queue, page.rightChild)
	}
	return leaves, isComplete
}

// FindLeaves returns every leaf page of a table that is not known to be free, by its root page
// according to the pointer map. The key is 0 where the pointer map is corrupt or absent.
func (f *File) FindLeaves() map[uint32][]uint32 {
	leaves, isFree := map[uint32][]uint32{}, f.readFreelist()
	for number := uint32(1); number <= f.pageCount; number++ {
		if page, ok := f.readBtreePage(number); !ok || !page.isLeaf || isFree[number] {
			continue
		}
		if entryType, _ := f.readPointerMap(number); entryType < freeEntry || entryType > laterOverflowEntry {
			root := f.findRoot(number)
			leaves[root] = append(leaves[root], number)
		}
	}
	return leaves
}

func (f *File) findRoot(number uint32) uint32 {
	const maxTreeDepth = 20
	for range maxTreeDepth {
		entryType, parent := f.readPointerMap(number)
		if entryType == rootEntry {
			return number
		}
		if entryType != childEntry {
			break
		}
		number = parent
	}
	return 0
}

// readPointerMap returns the entry that auto_vacuum keeps for a page, or zeros.
func (f *File) readPointerMap(number uint32) (entryType byte, parent uint32) {
	const entrySize = 5
	if number == SchemaRoot {
		return rootEntry, 0
	}
	pagesPerMap := uint32(f.pageSize/entrySize + 1)
	mapNumber := (number-2)/pagesPerMap*pagesPerMap + 2
	page := f.readPage(mapNumber)
	if page == nil || number <= mapNumber {
		return 0, 0
	}
	entry := page[entrySize*(number-mapNumber-1):]
	return entry[0], binary.BigEndian.Uint32(entry[1:])
}

// readFreelist returns the free pages, which may still contain deleted rows.
func (f *File) readFreelist() map[uint32]bool {
	isFree, header := map[uint32]bool{}, f.readHeader()
	if header == nil {
		return isFree
	}
	for trunk := binary.BigEndian.Uint32(header[32:]); !isFree[trunk]; {
		page := f.readPage(trunk)
		if page == nil || int64(binary.BigEndian.Uint32(page[4:])) > int64(f.pageSize/4-2) {
			break
		}
		isFree[trunk] = true
		for index := range binary.BigEndian.Uint32(page[4:]) {
			isFree[binary.BigEndian.Uint32(page[8+4*index:])] = true
		}
		trunk = binary.BigEndian.Uint32(page)
	}
	return isFree
}

// ReadRows yields each row of a leaf page, and whether it is readable.
func (f *File) ReadRows(leaf uint32) iter.Seq2[Row, bool] {
	return func(yield func(Row, bool) bool) {
		page, _ := f.readBtreePage(leaf)
		for _, offset := range page.cellOffsets {
			var row Row
			if offset != 0 {
				row = f.readCell(page.data[offset:])
			}
			if !yield(row, row.Values != nil) {
				return
			}
		}
	}
}

// readCell returns a row, which has no Values if the cell is corrupt.
func (f *File) readCell(cell []byte) Row {
	payloadSize, cell := readVarint(cell)
	rowID, cell := readVarint(cell)
	row := Row{ID: rowID}
	if payloadSize <= 0 || payloadSize > int64(f.pageCount)*int64(f.pageSize) {
		return row
	}
	size, maxLocal, minLocal := int(payloadSize), f.pageSize-35, (f.pageSize-12)*32/255-23
	if size <= maxLocal {
		if size <= len(cell) {
			row.Values = decodeRecord(cell[:size])
		}
		return row
	}
	local := minLocal + (size-minLocal)%(f.pageSize-4)
	if local > maxLocal {
		local = minLocal
	}
	if local+4 > len(cell) {
		return row
	}
	payload := append([]byte(nil), cell[:local]...)
	for next := binary.BigEndian.Uint32(cell[local:]); len(payload) < size; {
		page := f.readPage(next)
		if page == nil {
			return row
		}
		payload = append(payload, page[4:min(f.pageSize, 4+size-len(payload))]...)
		next = binary.BigEndian.Uint32(page)
	}
	row.Values = decodeRecord(payload)
	return row
}
