package core

// notices keeps the user from being told of one subject twice.
type notices struct {
	orders Orders
	told   map[string]bool
}

func newNotices(orders Orders) *notices { return &notices{orders: orders, told: map[string]bool{}} }

func (n *notices) once(subject, text string) {
	if !n.told[subject] {
		n.told[subject] = true
		n.orders.Notice(text)
	}
}
