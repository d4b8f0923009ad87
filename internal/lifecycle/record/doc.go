// Package record defines what planwarden stores, and reads and writes it in transactions.
//
// A record holds facts. Package message turns them into text when they are delivered.
// A root, a run, a step and a lock each have named states, and one table of the
// transitions between them.
//
// tx.go has the transaction, list.go reads many records, keys.go has the prefix of each
// kind, and format1.go reads the previous format. Most other files have one kind of record
// and the methods of Tx that fetch it. To rename or drop a JSON field needs a new format.
package record
