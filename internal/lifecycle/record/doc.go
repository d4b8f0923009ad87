// Package record defines what planwarden stores, and reads and writes it in transactions.
//
// tx.go has the transaction, list.go reads many records, keys.go has the prefix
// of each kind, and expiry.go deletes them. Most other files have one kind of
// record and the methods of Tx that fetch it. JSON field names are for ever.
package record
