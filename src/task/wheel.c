#include "task/wheel.h"

void wheel_init(struct wheel *wheel, uint64_t now)
{
	wheel->time = now;
	list_init(&wheel->due);
}

void wheel_add(struct wheel *wheel, struct quay_task *task)
{
	struct record *record = record_of(task);

	if (record->due <= wheel->time) {
		list_append(&wheel->due, &record->in_line);
		return;
	}

	unsigned level = (63 - (unsigned)__builtin_clzll(record->due ^ wheel->time)) / WHEEL_DIGIT_BITS;
	unsigned digit = (unsigned)(record->due >> level * WHEEL_DIGIT_BITS) % WHEEL_SLOTS;
	struct wheel_slot *slot = &wheel->slots[level][digit];

	if (!(wheel->occupied[level] >> digit & 1)) {
		wheel->occupied[level] |= UINT64_C(1) << digit;
		list_init(&slot->tasks);
	}
	slot->earliest = list_is_empty(&slot->tasks) ? record->due : MIN(slot->earliest, record->due);
	list_append(&slot->tasks, &record->in_line);
}

/* The slot that comes first, and the time at which it begins; or NULL. */
static struct wheel_slot *first_slot(struct wheel *wheel, uint64_t *begins)
{
	for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
		for (uint64_t *bits = &wheel->occupied[level]; *bits; *bits &= *bits - 1) {
			struct wheel_slot *slot = &wheel->slots[level][__builtin_ctzll(*bits)];

			if (!list_is_empty(&slot->tasks)) {
				*begins = slot->earliest >> level * WHEEL_DIGIT_BITS
				                                    << level * WHEEL_DIGIT_BITS;
				return slot;
			}
		}
	}
	return NULL;
}

uint64_t wheel_advance(struct wheel *wheel, uint64_t now)
{
	struct wheel_slot *slot;

	for (uint64_t begins; (slot = first_slot(wheel, &begins)) && begins <= now;) {
		wheel->time = MIN(slot->earliest, now);
		for (struct link *link; (link = list_take(&slot->tasks));)
			wheel_add(wheel, task_in_line(link));
	}
	wheel->time = now;
	return slot ? slot->earliest : QUAY_FOREVER;
}

void wheel_flush(struct wheel *wheel)
{
	struct wheel_slot *slot;

	for (uint64_t begins; (slot = first_slot(wheel, &begins));)
		for (struct link *link; (link = list_take(&slot->tasks));)
			list_append(&wheel->due, link);
}
