/** @file
 * Quay for C++17: an owning pool, lambdas as jobs, and futures. All scheduling is the C library's.
 *
 * A call that fails throws `std::system_error`, whose code is the errno of the C call.
 */
#ifndef QUAY_QUAY_HPP
#define QUAY_QUAY_HPP

#include <quay/quay.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

/** The C++ interface. */
namespace quay
{

/** A relative time, from any `std::chrono::duration`. Below zero is zero, and too long is for ever. */
class timeout
{
public:
	/** For ever. */
	constexpr timeout() noexcept = default;

	/** Converts a duration. */
	template <class Rep, class Period> constexpr timeout(std::chrono::duration<Rep, Period> time) noexcept
	{
		const long double count = std::chrono::duration<long double, std::nano>(time).count();

		if (count < static_cast<long double>(QUAY_FOREVER))
			nanoseconds_ = count > 0 ? static_cast<uint64_t>(count) : 0;
	}

	/** As the C interface takes it. */
	constexpr uint64_t nanoseconds() const noexcept
	{
		return nanoseconds_;
	}

private:
	uint64_t nanoseconds_ = QUAY_FOREVER;
};

/** A quay_config that starts out with the defaults. */
struct config : quay_config {
	config() noexcept
	{
		quay_config_init(this);
	}
};

/** @cond */
namespace detail
{

inline int check(int result, const char *what)
{
	if (result < 0)
		throw std::system_error(-result, std::generic_category(), what);
	return result;
}

/* False for the one error that is an answer rather than a failure. */
inline bool check_unless(int answer, int result, const char *what)
{
	return result != answer && check(result, what) >= 0;
}

struct box {
	virtual ~box() = default;
	virtual void call() = 0;
};

template <class F> struct box_of final : box {
	template <class G> box_of(std::in_place_t, G &&from) : function(std::forward<G>(from))
	{
	}

	void call() override
	{
		std::invoke(std::move(function));
	}

	F function;
};

/* Visible, so that discard() knows it by one address in every shared object. */
__attribute__((visibility("default"))) inline void run_box(void *arg)
{
	std::unique_ptr<box>(static_cast<box *>(arg))->call();
}

template <class F>
constexpr bool fits_in_pointer = std::is_trivially_copyable_v<F> && sizeof(F) <= sizeof(void *);

template <class F> void run_packed(void *arg)
{
	alignas(F) unsigned char bytes[sizeof(F)];

	std::memcpy(bytes, &arg, sizeof(F));
	std::invoke(std::move(*std::launder(reinterpret_cast<F *>(bytes))));
}

/* Makes a job of `function`, and gives the result of `offer(fn, arg)`. */
template <class G, class Offer> int offer_as_job(G &&function, Offer offer)
{
	using F = std::decay_t<G>;

	if constexpr (fits_in_pointer<F>) {
		F copy(std::forward<G>(function));
		void *arg = nullptr;

		if constexpr (!std::is_empty_v<F>)
			std::memcpy(&arg, std::addressof(copy), sizeof(F));
		return offer(run_packed<F>, arg);
	} else {
		box *boxed = new box_of<F>(std::in_place, std::forward<G>(function));
		const int error = offer(run_box, boxed);

		if (error)
			delete boxed;
		return error;
	}
}

/* A task and its outcome. */
template <class T> struct outcome : quay_task {
	using stored = std::conditional_t<std::is_lvalue_reference_v<T>,
	                                  std::reference_wrapper<std::remove_reference_t<T>>,
	                                  std::conditional_t<std::is_void_v<T>, bool, T>>;

	outcome() noexcept : quay_task()
	{
	}

	virtual ~outcome() = default;

	std::optional<stored> value;
	std::exception_ptr exception;
};

template <class T, class F> struct task_of final : outcome<T> {
	template <class G> task_of(std::in_place_t, G &&from) : function(std::forward<G>(from))
	{
		this->run = [](quay_task *task) { static_cast<task_of *>(task)->call(); };
	}

	void call()
	{
		try {
			if constexpr (std::is_void_v<T>) {
				std::invoke(std::move(function));
				this->value.emplace();
			} else {
				this->value.emplace(std::invoke(std::move(function)));
			}
		} catch (...) {
			/* pthread_exit() unwinds with something that is no C++ exception, and must go on. */
			if (!(this->exception = std::current_exception()))
				throw;
		}
	}

	F function;
};

} // namespace detail
/** @endcond */

/** Destroys the lambda of a posted job without running it, and ignores any other job. Make it
 * quay_config::on_cancel, or call it from there. */
inline void discard(quay_job job, void * = nullptr) noexcept
{
	if (job.fn == detail::run_box)
		delete static_cast<detail::box *>(job.arg);
}

/** The result of pool::submit(). Destroying it waits for the function, as with `std::async`. A wait from one
 * of the pool's jobs runs the function if it has not started, so nested futures cannot use the pool up. */
template <class T> class [[nodiscard]] future
{
public:
	/** One that is not valid(). */
	future() noexcept = default;

	/** False after get() or a move. The other calls then throw `EINVAL`. */
	bool valid() const noexcept
	{
		return task_ != nullptr;
	}

	/** Waits until get() would not. False if the time ran out. */
	bool wait(timeout limit = {}) const
	{
		const int result = quay_task_wait(task_.get(), limit.nanoseconds(), nullptr);

		return detail::check_unless(-ETIMEDOUT, result, "quay_task_wait");
	}

	/** Waits, and returns or throws what the function did. Throws `ECANCELED` if it was cancelled. */
	T get()
	{
		wait();

		const std::unique_ptr<detail::outcome<T>> task(task_.release());
		if (task->exception)
			std::rethrow_exception(task->exception);
		if (!task->value)
			detail::check(-ECANCELED, "quay::future");
		return static_cast<T>(std::move(*task->value));
	}

	/** True if the function will not run. If it is running, it is interrupted. */
	bool cancel()
	{
		const int result = quay_task_cancel(task_.get());

		return result != -EBUSY && detail::check_unless(-EALREADY, result, "quay_task_cancel");
	}

private:
	friend class pool;

	struct wait_and_delete {
		void operator()(detail::outcome<T> *task) const noexcept
		{
			/* If it cannot be waited for, as from the function itself, it is still in use. */
			if (quay_task_wait(task, QUAY_FOREVER, nullptr) == 0)
				delete task;
		}
	};

	explicit future(detail::outcome<T> *accepted) noexcept : task_(accepted)
	{
	}

	std::unique_ptr<detail::outcome<T>, wait_and_delete> task_;
};

/** Owns a quay_pool. Destroying it runs all that was accepted, and joins the threads. */
class pool
{
public:
	/** Creates a pool. If `settings` is invalid, the exception says which rule it breaks. */
	explicit pool(const quay_config &settings = config())
	{
		const char *fault = quay_config_check(&settings);
		quay_pool *created = nullptr;

		detail::check(quay_pool_create(&settings, &created), fault ? fault : "quay_pool_create");
		handle_.reset(created);
	}

	/** Queues `function`. One that is trivially copyable and no larger than a pointer costs no
	 * allocation. An exception that leaves it terminates the process. */
	template <class F> void post(F &&function)
	{
		detail::check(offer(quay_submit, std::forward<F>(function)), "quay_submit");
	}

	/** As post(), but false if the pool is full. Pass an lvalue to keep a function that is refused. */
	template <class F> [[nodiscard]] bool try_post(F &&function)
	{
		return detail::check_unless(-EAGAIN, offer(quay_submit, std::forward<F>(function)),
		                            "quay_submit");
	}

	/** As post(), but sleeps for room. False if there was none in time. */
	template <class F> [[nodiscard]] bool post_for(timeout limit, F &&function)
	{
		const int result = offer(quay_submit_wait, std::forward<F>(function), limit.nanoseconds());

		return detail::check_unless(-ETIMEDOUT, result, "quay_submit_wait");
	}

	/** Gives `function` to a ready thread now, or returns false. */
	template <class F> [[nodiscard]] bool try_execute(F &&function)
	{
		const int result = offer(quay_try_execute, std::forward<F>(function));

		return detail::check_unless(-EBUSY, result, "quay_try_execute");
	}

	/** Queues `function`, and gives the future of its result. */
	template <class F, class T = std::invoke_result_t<std::decay_t<F>>> future<T> submit(F &&function)
	{
		auto task = std::make_unique<detail::task_of<T, std::decay_t<F>>>(std::in_place,
		                                                                  std::forward<F>(function));

		detail::check(quay_task_submit(native_handle(), task.get()), "quay_task_submit");
		return future<T>(task.release());
	}

	/** See quay_pool_start(). */
	void start()
	{
		detail::check(quay_pool_start(native_handle()), "quay_pool_start");
	}

	/** See quay_pool_drain(). False if the time ran out. */
	bool drain(timeout limit = {})
	{
		return wait(quay_pool_drain, limit, "quay_pool_drain");
	}

	/** See quay_pool_stop(). False if the pool is still stopping. */
	bool stop(timeout limit = {})
	{
		return wait(quay_pool_stop, limit, "quay_pool_stop");
	}

	/** See quay_pool_abort(). False if the pool is still stopping. */
	bool abort(timeout limit = {})
	{
		return wait(quay_pool_abort, limit, "quay_pool_abort");
	}

	/** See quay_pool_stats(). */
	quay_stats stats() const
	{
		quay_stats snapshot;

		detail::check(quay_pool_stats(native_handle(), &snapshot), "quay_pool_stats");
		return snapshot;
	}

	/** See quay_pool_dump(). */
	std::string dump() const
	{
		for (std::string text;;) {
			const size_t room = text.size();
			const int length = quay_pool_dump(native_handle(), text.data(), room);

			text.resize(static_cast<size_t>(detail::check(length, "quay_pool_dump")));
			if (text.size() < room)
				return text;
			text.resize(2 * text.size());
		}
	}

	/** For the rest of the C interface. NULL once the pool has been moved from. */
	quay_pool *native_handle() const noexcept
	{
		return handle_.get();
	}

private:
	struct destroy {
		void operator()(quay_pool *handle) const noexcept
		{
			/* One of its own jobs can end the threads, but cannot free the pool under itself. */
			if (quay_pool_destroy(handle) == -EDEADLK)
				quay_pool_stop(handle, 0);
		}
	};

	template <class Call, class F, class... Rest> int offer(Call call, F &&function, Rest... rest)
	{
		return detail::offer_as_job(std::forward<F>(function), [&](quay_fn fn, void *arg) {
			return call(native_handle(), fn, arg, rest...);
		});
	}

	bool wait(int (*call)(quay_pool *, uint64_t), timeout limit, const char *what)
	{
		const int result = call(native_handle(), limit.nanoseconds());

		return result != -EINPROGRESS && detail::check_unless(-ETIMEDOUT, result, what);
	}

	std::unique_ptr<quay_pool, destroy> handle_;
};

} // namespace quay

#endif
