%% The programs beside this file, in Erlang. It prints the answer, and then the microseconds taken.
-module(twins).
-export([main/1, ping_pong/1, ring/1, counting/1, fork_join/1]).

main([Name, Size]) ->
    {Microseconds, Answer} = timer:tc(twins, list_to_atom(Name), [list_to_integer(Size)]),
    io:format("~b ~b~n", [Answer, Microseconds]),
    halt().

answer() -> receive {answer, Value} -> Value end.

ping_pong(Rounds) ->
    Caller = self(),
    Ponger = spawn(fun ponger/0),
    spawn(fun() -> Ponger ! {0, self()}, pinger(Rounds, Ponger, Caller) end),
    answer().

ponger() -> receive {N, Sender} -> Sender ! {pong, N + 1}, ponger() end.

pinger(Rounds, Ponger, Caller) ->
    receive
        {pong, Rounds} -> Caller ! {answer, Rounds};
        {pong, N} -> Ponger ! {N, self()}, pinger(Rounds, Ponger, Caller)
    end.

ring(Hops) ->
    First = spawn(fun() -> pass(self()) end),
    Last = lists:foldl(fun(_, Next) -> spawn(fun() -> pass(Next) end) end, First, lists:seq(2, 1000)),
    First ! {link, Last},
    First ! {token, Hops, 0, self()},
    answer().

pass(Next) ->
    receive
        {link, Other} -> pass(Other);
        {token, 0, Hops, Caller} -> Caller ! {answer, Hops};
        {token, Left, Hops, Caller} -> Next ! {token, Left - 1, Hops + 1, Caller}, pass(Next)
    end.

%% A long queue is kept off the heap, as Erlang's manual advises.
counting(Size) ->
    Caller = self(),
    Each = Size div 100,
    Count = fun() ->
        Counter = self(),
        [spawn(fun() -> send(Counter, 1, Each) end) || _ <- lists:seq(1, 100)],
        Caller ! {answer, count(100 * Each, 0)}
    end,
    spawn_opt(Count, [{message_queue_data, off_heap}]),
    answer().

send(_, N, Last) when N > Last -> ok;
send(Counter, N, Last) -> Counter ! {add, N}, send(Counter, N + 1, Last).

count(0, Total) -> Total;
count(Left, Total) -> receive {add, N} -> count(Left - 1, Total + N) end.

fork_join(Depth) ->
    fork(Depth, self()),
    receive Leaves -> Leaves end.

fork(Depth, Parent) -> spawn(fun() -> Parent ! leaves(Depth) end).

leaves(0) -> 1;
leaves(Depth) ->
    fork(Depth - 1, self()),
    fork(Depth - 1, self()),
    receive Left -> receive Right -> Left + Right end end.
