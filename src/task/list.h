/* Lists through tasks: a ring that its owner locks, and an inbox that anybody can add to without a lock. */
#pragma once

#include "os/atomic.h"

#include <stddef.h>

/* A list is a link too, between its newest and its oldest member. `next` is NULL outside any list. */
struct link {
	struct link *next, *previous;
};

static inline void list_init(struct link *list)
{
	list->next = list->previous = list;
}

static inline bool list_is_empty(const struct link *list)
{
	return list->next == list;
}

static inline bool link_is_listed(const struct link *link)
{
	return link->next;
}

static inline void list_append(struct link *list, struct link *link)
{
	*link = (struct link){ list, list->previous };
	list->previous = list->previous->next = link;
}

static inline void list_remove(struct link *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	link->next = NULL;
}

/* Removes the oldest member, or gives NULL. */
static inline struct link *list_take(struct link *list)
{
	struct link *oldest = list->next;

	if (oldest == list)
		return NULL;
	list->next = oldest->next;
	oldest->next->previous = list;
	oldest->next = NULL;
	return oldest;
}

/* A stack of links, and a flag whose meaning is its owner's. All zero is empty. */
struct inbox {
	_Atomic uintptr_t word;
};

#define INBOX_FLAG ((uintptr_t)1)

static inline struct link *inbox_newest(uintptr_t word)
{
	return (struct link *)(word & ~INBOX_FLAG);
}

static inline bool inbox_is_empty(const struct inbox *inbox)
{
	return !inbox_newest(atom_load(&inbox->word, seq_cst));
}

static inline bool inbox_is_flagged(const struct inbox *inbox)
{
	return atom_load(&inbox->word, seq_cst) & INBOX_FLAG;
}

static inline void inbox_raise_flag(struct inbox *inbox)
{
	atom_or(&inbox->word, INBOX_FLAG, seq_cst);
}

/* Fails unless the inbox is empty. */
static inline bool inbox_lower_flag(struct inbox *inbox)
{
	uintptr_t flagged = INBOX_FLAG;

	return atom_cas(&inbox->word, &flagged, 0, seq_cst, relaxed);
}

/* Adds a link whose `next` is NULL, and sets the flag to `flag`. Returns what the flag was. */
static inline bool inbox_push(struct inbox *inbox, struct link *link, bool flag)
{
	uintptr_t word = atom_load(&inbox->word, relaxed);

	do
		link->previous = inbox_newest(word);
	while (!atom_cas(&inbox->word, &word, (uintptr_t)link | flag, seq_cst, relaxed));
	return word & INBOX_FLAG;
}

/* Adds a link in the same way, but only while the flag is up. */
static inline bool inbox_push_if_flagged(struct inbox *inbox, struct link *link)
{
	for (uintptr_t word = atom_load(&inbox->word, relaxed); word & INBOX_FLAG;) {
		link->previous = inbox_newest(word);
		if (atom_cas(&inbox->word, &word, (uintptr_t)link | INBOX_FLAG, seq_cst, relaxed))
			return true;
	}
	return false;
}

/* Moves all that has arrived to the end of a list, in order, and leaves the flag. */
static inline void inbox_gather(struct inbox *inbox, struct link *list)
{
	if (inbox_is_empty(inbox))
		return;

	struct link *newest = inbox_newest(atom_and(&inbox->word, INBOX_FLAG, seq_cst)), *oldest = list;
	if (!newest)
		return;
	for (struct link *link = newest; link; link = link->previous) {
		link->next = oldest;
		oldest = link;
	}
	oldest->previous = list->previous;
	list->previous->next = oldest;
	list->previous = newest;
}
