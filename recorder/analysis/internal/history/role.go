package history

// Role is the part of its requests' work that an engine does.
type Role uint8

// The roles.
const (
	Whole Role = iota
	Prefills
	Decodes
	numRoles
)

// Role returns what r's engine does for it.
func (r *Request) Role() Role {
	switch {
	case r.Half == nil:
		return Whole
	case r.Half.Decode:
		return Decodes
	}
	return Prefills
}

// Role returns what the engine has done for most of its requests. A router chooses only among engines of one role.
func (h *History) Role() (most Role) {
	for role := range numRoles {
		if h.Roles[role]+h.Past.Roles[role] > h.Roles[most]+h.Past.Roles[most] {
			most = role
		}
	}
	return most
}

// Halves counts the requests that are only the prefill or only the decode of a client's.
func (h *History) Halves() int { return h.Roles[Prefills] + h.Roles[Decodes] }
