// Package archive handles a folder as a whole, with all that it holds.
//
// Pack turns a folder into a stream of bytes that depends only on its content, and Unpack turns the
// stream back. Dates carries the times of modification, which the stream leaves out. Walk defines
// the order of a folder's entries and which links are followed.
//
// The package also has the helpers for folders that Tierwise manages (ManagedFolder, Remove, Empty
// and Size), and FoldName, which finds names that some disks cannot tell apart.
package archive
