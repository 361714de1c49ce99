package dbfile

import (
	"database/sql/driver"
	"math"
)

// Row is a row of a table. A value is nil, an int64, a float64, a string or a []byte.
type Row struct {
	ID     int64
	Values []driver.Value
}

// readVarint returns the integer at the start of data and the remaining bytes, or -1 if it is
// truncated.
func readVarint(data []byte) (value int64, rest []byte) {
	for index, b := range data {
		if index == 8 {
			return value<<8 | int64(b), data[9:]
		}
		value = value<<7 | int64(b&0x7f)
		if b < 0x80 {
			return value, data[index+1:]
		}
	}
	return -1, nil
}

// decodeRecord returns the values of a record, or nil if it is malformed.
func decodeRecord(record []byte) (values []driver.Value) {
	headerEnd, rest := readVarint(record)
	headerStart := len(record) - len(rest)
	if headerEnd < int64(headerStart) || headerEnd > int64(len(record)) {
		return nil
	}
	header, body := record[headerStart:headerEnd], record[headerEnd:]
	for len(header) > 0 {
		var serialType int64
		serialType, header = readVarint(header)
		size := getValueSize(serialType)
		if size < 0 || size > int64(len(body)) {
			return nil
		}
		values, body = append(values, decodeValue(serialType, body[:size])), body[size:]
	}
	if len(body) > 0 {
		return nil
	}
	return values
}

// getValueSize returns the size in bytes of a value, or -1 for an invalid serialType.
func getValueSize(serialType int64) int64 {
	switch {
	case serialType >= 12:
		return (serialType - 12) / 2
	case serialType >= 0:
		return [...]int64{0, 1, 2, 3, 4, 6, 8, 8, 0, 0, -1, -1}[serialType]
	}
	return -1
}

func decodeValue(serialType int64, data []byte) driver.Value {
	switch {
	case serialType == 0:
		return nil
	case serialType == 8 || serialType == 9:
		return serialType - 8
	case serialType >= 12 && serialType%2 == 0:
		return data
	case serialType >= 12:
		return string(data)
	}
	number := int64(int8(data[0]))
	for _, b := range data[1:] {
		number = number<<8 | int64(b)
	}
	if serialType == 7 {
		return math.Float64frombits(uint64(number))
	}
	return number
}
