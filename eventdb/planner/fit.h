/* Whether events can be counted at the same time, and on which counters. */
#pragma once

#include "eventdb/planner/pool.h"

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_COUNTERS,
    OBSTACLE_ALONE,
    OBSTACLE_REGISTER,
    OBSTACLE_HARDWARE_GROUP,
    OBSTACLE_LEADERS,
};

struct seating {
    /* A counter or PLAN_NO_COUNTER for each of the pool's residents and each of the team. */
    int residents[TEAM_MAX_MEMBERS], members[TEAM_MAX_MEMBERS];
    const struct hardware_group *hardware_group; /* or NULL */
    unsigned short_register;                     /* for OBSTACLE_REGISTER */
};

/* Seats the team beside the pool's residents. What fits still fits with fewer members. */
enum obstacle fit_seat(const struct pool *pool, const struct team *team, struct seating *seating);

/* The same verdict, sooner. */
bool fit_holds(const struct pool *pool, const struct team *team);

/* Makes a team of a list from pools_demands, and tells whether that fits. */
bool fit_holds_list(const struct pool *pool, const GArray *demands, struct team *team);
